"""Gradients against finite differences and PyTorch's own, and what has none."""

import math
import weakref

import numpy as np
import pytest

import ascend_ops as ao
from tests.support.catalogue import FORMS, each_case
from tests.support.memory import bytes_allocated, bytes_allocated_with_pytorch

torch = pytest.importorskip("torch")
gradcheck = torch.autograd.gradcheck

INF, NAN = math.inf, math.nan
MASK = np.array([[1, 0, 1, 1], [0, 0, 0, 0], [1, 1, 0, 1]])


@pytest.fixture(autouse=True)
def _seed():
    torch.manual_seed(0)


def leaf(values, dtype=torch.float64):
    return torch.as_tensor(values, dtype=dtype).clone().requires_grad_()


def uniform(*shape, dtype=torch.float64):
    return leaf(torch.rand(shape) * 0.9 + 0.05, dtype)


def gradients(result, *inputs):
    return [gradient.tolist() for gradient in torch.autograd.grad(result.sum(), inputs)]


def torch_kl_rows(logits, target_logits, temperature=1):
    x, target = ((values / temperature).log_softmax(-1) for values in (logits, target_logits))
    return torch.nn.functional.kl_div(x, target, reduction="none", log_target=True).sum(-1)


@pytest.mark.parametrize("log_target", [False, True])
@pytest.mark.parametrize("shapes", [[(2, 3, 4), (2, 3, 4)], [(3, 1), (2, 1, 4)], [(2, 3, 4), ()]])
@pytest.mark.parametrize(
    "options",
    [
        {"reduction": "none"},
        {"reduction": "none", "where": MASK},
        {"reduction": "mean"},
        {"reduction": "mean", "where": MASK},
        {"reduction": "mean", "axis": (0, -2), "where": MASK[:, :1].tolist()},
        {"reduction": "mean", "axis": 1, "where": MASK[:, :1], "keepdims": True},
        {"reduction": "sum", "axis": -1, "where": torch.tensor(MASK > 0)},
        {"reduction": "batchmean", "where": MASK},
    ],
)
def test_kl_div(options, shapes, log_target):
    inputs = [uniform(*shape) for shape in shapes]
    assert gradcheck(lambda x, t: ao.kl_div(x, t, log_target=log_target, **options), inputs)


@pytest.mark.parametrize("reduction", ["none", "mean", "sum"])
@pytest.mark.parametrize(
    ("shapes", "options"),
    [
        ([(5,), (5,)], {}),
        ([(3, 4, 2), (3, 4, 2)], {"where": MASK, "temperature": 0.5}),
        ([(2, 3, 4), (2, 3, 4)], {"axis": 0, "where": MASK[0].tolist()}),
        ([(3, 1), (2, 1, 4)], {"axis": -2, "temperature": 3}),
        ([(4,), (3, 4)], {"where": torch.tensor([True, False, True])}),
    ],
)
def test_kl_div_with_logits(shapes, options, reduction):
    inputs = [leaf(3 * torch.randn(shape)) for shape in shapes]
    assert gradcheck(lambda x, t: ao.kl_div_with_logits(x, t, reduction, **options), inputs)


def test_ndtri():
    assert gradcheck(ao.ndtri, [uniform(3, 4)])
    assert gradcheck(ao.ndtri, [uniform()])


@pytest.mark.parametrize("count", [1, 2, 5])
@pytest.mark.parametrize(
    ("mode", "weighted"), [("product", False), ("sum", False), ("sum", True), ("max", False)]
)
def test_eltwise(mode, weighted, count):
    coeff = np.linspace(-2, 3, count) if weighted else None
    separate = [uniform(2, 3) for _ in range(count)]
    assert gradcheck(lambda *inputs: ao.eltwise(inputs, mode, coeff), separate)
    assert gradcheck(lambda inputs: ao.eltwise(inputs, mode, coeff), [uniform(count, 3)])


def test_one_hot_values():
    def encode(on, off):
        return ao.one_hot([[0, 2], [-100, 7]], 3, on, off, axis=0, ignore_index=-100)

    assert gradcheck(encode, [uniform(), uniform(1)])


@pytest.mark.parametrize(
    "operator",
    [
        lambda a, b: ao.kl_div(a, b, "none"),
        lambda a, b: ao.kl_div(b, a, log_target=True),
        ao.kl_div_with_logits,
        lambda a, b: ao.eltwise([b, a, a], "product"),
    ],
)
def test_numpy_arrays_and_lists_beside_a_tensor(operator):
    other = np.linspace(0.1, 0.9, 4)
    read_only = np.broadcast_to(other, 4)
    for constant in (other[::-1], other.astype(">f8"), read_only, other.tolist(), range(1, 5)):
        assert gradcheck(lambda a, constant=constant: operator(a, constant), [uniform(4)])


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16, torch.float32])
@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (lambda a, b: ao.kl_div(a, b, "sum"), lambda a, b: b * (b.log() - a)),
        (lambda a, b: ao.kl_div_with_logits(a, b, "sum"), torch_kl_rows),
        (lambda a, b: ao.kl_div_with_logits(a, b[0], "sum"), lambda a, b: torch_kl_rows(a, b[0])),
        (lambda a, b: ao.eltwise([a, b, b], "product"), lambda a, b: a * b * b),
        (lambda a, b: ao.ndtri(a) + b, lambda a, b: torch.special.ndtri(a) + b),
    ],
)
def test_narrow_dtypes_agree_with_pytorch_in_float64(ours, theirs, dtype):
    narrow = [uniform(9, 37, dtype=dtype) for _ in range(2)]
    wide = [leaf(values.detach()) for values in narrow]
    actual = torch.autograd.grad(ours(*narrow).sum(), narrow)
    expected = torch.autograd.grad(theirs(*wide).sum(), wide)
    for found, exact in zip(actual, expected, strict=True):
        assert found.dtype == dtype
        tolerance = max(2 * torch.finfo(dtype).eps, 2e-6)
        torch.testing.assert_close(found.double(), exact, rtol=tolerance, atol=5e-7)


@pytest.mark.parametrize(("log_target", "zero", "one"), [(False, 0, 1), (True, -INF, 0)])
def test_zero_targets_and_masked_terms_get_zero(log_target, zero, one):
    x, target = leaf([-INF, -1, NAN, -2]), leaf([zero, zero, NAN, one])
    loss = ao.kl_div(x, target, "sum", log_target, where=[1, 1, 0, 1])
    assert gradients(loss, x, target) == [[0, 0, 0, -1], [0, 0, 0, 3]]


@pytest.mark.parametrize("operator", [ao.kl_div, ao.kl_div_with_logits])
def test_a_mean_of_nothing_has_zero_gradients(operator):
    x, target = uniform(2), uniform(2)
    assert gradients(operator(x, target, where=False), x, target) == [[0, 0], [0, 0]]
    empty = uniform(0, 2)
    assert gradients(operator(empty, target), empty, target) == [[], [0, 0]]


@pytest.mark.parametrize("masked", [-INF, -1e9])
def test_masked_logits_and_rows_put_no_nan_in_gradients(masked):
    logits = leaf([[0, 1, 2, masked], [NAN, INF, 0, 0]])
    target_logits = leaf([[0, 1, masked, masked], [-INF] * 4])
    loss = ao.kl_div_with_logits(logits, target_logits, where=[1, 0])
    to_logits, to_target = gradients(loss, logits, target_logits)
    expected = logits[0].softmax(0) - target_logits[0].softmax(0)
    assert to_logits == [pytest.approx(expected.tolist(), abs=1e-15), [0] * 4]
    # The two logits left differ from the student's by the same amount, so moving one gains nothing.
    assert to_target == [pytest.approx([0] * 4, abs=1e-15), [0] * 4]


def test_a_product_with_zeros():
    inputs = leaf([[0, 0, 2], [3, 0, 5], [4, 7, 0]])
    assert gradients(ao.eltwise(inputs, "product"), inputs) == [[[12, 0, 0], [0, 0, 0], [0, 0, 10]]]


def test_a_tie_in_max_goes_to_the_first_input():
    inputs = leaf([[1, 0, 0, -0.0], [1, 2, NAN, 0.0], [1, 2, NAN, 0.0]])
    assert gradients(ao.eltwise(inputs, "max"), inputs) == [[[1, 0, 0, 0], [0, 1, 1, 1], [0] * 4]]


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_kl_div_with_logits_allocates_only_the_gradient(dtype):
    logits, target_logits = uniform(64, 2**15, dtype=dtype), torch.rand(64, 2**15, dtype=dtype)
    ao.kl_div_with_logits(uniform(2), uniform(2)).backward()
    used = bytes_allocated_with_pytorch(
        lambda: ao.kl_div_with_logits(logits, target_logits).backward()
    )
    assert logits.nbytes <= used < 1.25 * logits.nbytes


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_a_result_may_be_changed_in_place(dtype):
    x = leaf([1, 2], dtype)
    assert gradients(ao.eltwise([x, x]).mul_(3), x) == [[6, 6]]


def test_summed_inputs_do_not_share_a_gradient():
    a, b = leaf([1, 2]), leaf([3, 4])
    (ao.eltwise([a, b]) * 2).sum().backward()
    a.grad.zero_()
    assert b.grad.tolist() == [2, 2]


def test_backward_frees_the_inputs():
    logits = uniform(3) * 2
    loss, reference = ao.kl_div_with_logits(logits, uniform(3)), weakref.ref(logits)
    del logits
    loss.backward()
    assert reference() is None


def test_autograd_notices_an_input_overwritten_through_out():
    x, target = uniform(2), torch.rand(2)
    loss = ao.kl_div(x, target)
    ao.ndtri(target, out=target)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


def test_what_cannot_be_differentiated_raises_unless_gradients_are_off():
    p, plain = uniform(2), torch.ones(2, dtype=torch.float64)
    for message, call in [
        ("out cannot be differentiated, but p requires", lambda: ao.ndtri(p, out=plain)),
        ("out cannot be differentiated, but out requires", lambda: ao.ndtri(plain, out=p)),
        ("temperature requires", lambda: ao.kl_div_with_logits(p, p, temperature=uniform())),
    ]:
        with pytest.raises(RuntimeError, match=message):
            call()
        with torch.no_grad():
            call()


def test_a_second_derivative_raises_even_beside_a_differentiable_term():
    p = uniform(2)
    (gradient,) = torch.autograd.grad(ao.kl_div(p, p), p, create_graph=True)
    with pytest.raises(RuntimeError, match="kl_div has no second derivative"):
        (gradient.square() + p).sum().backward()


def test_a_forward_mode_tangent_is_not_dropped():
    with torch.autograd.forward_ad.dual_level():
        dual = torch.autograd.forward_ad.make_dual(torch.rand(2), torch.ones(2))
        with pytest.raises(RuntimeError, match="kl_div has no forward-mode derivative"):
            ao.kl_div(dual, 0.5)


@pytest.mark.filterwarnings("ignore::UserWarning")  # PyTorch's notices of the graph breaks.
def test_inside_a_compiled_training_step():
    def step(logits, target_logits):
        loss = ao.kl_div_with_logits(2 * logits, target_logits)
        return loss, torch.autograd.grad(loss, logits)[0]

    inputs = [uniform(3, 4, dtype=torch.bfloat16) for _ in range(2)]
    compiled = torch.compile(step, backend="aot_eager")
    torch.testing.assert_close(compiled(*inputs), step(*inputs), rtol=0, atol=0)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
@pytest.mark.parametrize(
    "call",
    [
        lambda a, b: ao.eltwise([a, b]),
        lambda a, b: ao.eltwise([a, b], coeff=[1, 1]),
        lambda a, b: ao.eltwise([a], "product"),
        lambda a, b: ao.eltwise([a], "max"),
        lambda a, b: ao.eltwise(a[None]),
        lambda a, b: ao.ndtri(a),
        lambda a, b: ao.kl_div(a, b, "none"),
        lambda a, b: ao.kl_div(a, b, "none", log_target=True),
        lambda a, b: ao.kl_div_with_logits(a, b, "none"),
    ],
)
def test_accumulating_changes_neither_the_upstream_gradient_nor_the_inputs(call, dtype):
    a, b = uniform(2, 3, dtype=dtype), uniform(2, 3, dtype=dtype)
    upstream = torch.rand_like(call(a, b))
    before = [value.tolist() for value in (upstream, a, b)]
    (once,) = torch.autograd.grad(call(a, b), a, upstream.clone())
    for _ in range(3):
        call(a, b).backward(upstream)
    assert [value.tolist() for value in (upstream, a, b)] == before
    torch.testing.assert_close(a.grad, 3 * once)


def test_a_gradient_shared_with_another_branch_is_left_alone():
    x, c = leaf([1, 1, 1]), leaf([1, 1, 1])
    k, h = c * 1, x * 1
    loss = (ao.eltwise([h, h * 2]) + k) * torch.tensor([1.0, 2.0, 3.0])
    assert gradients(loss, x, c) == [[3, 6, 9], [1, 2, 3]]


@pytest.mark.parametrize("rival", [np.int32([2**24 + 1]), np.int64([2**24 + 1]), [2.0**24 + 1]])
def test_max_is_decided_in_the_precision_of_the_forward_pass(rival):
    x = leaf([2**24], torch.float32)
    assert gradients(ao.eltwise([x, rival], "max", dtype=np.float32), x) == [[0]]


def test_a_python_number_ties_after_rounding():
    x = leaf(2**24, torch.float32)
    assert gradients(ao.eltwise([x, 2**24 + 1], "max"), x) == [1]


@pytest.mark.parametrize("reduction", ["sum", "mean"])
@pytest.mark.parametrize("axis", [0, -1])
def test_a_scalar_takes_an_axis(reduction, axis):
    x = leaf(-1)
    assert gradients(ao.kl_div(x, 0.5, reduction, axis=axis), x) == [-0.5]


@pytest.mark.parametrize(("operator", "shape"), [(ao.kl_div, [0]), (ao.kl_div_with_logits, [0, 3])])
def test_an_empty_list_is_a_mask(operator, shape):
    x = uniform(*shape)
    assert gradients(operator(x, x, where=[]), x) == [[]]


def test_an_infinite_row_gives_the_target_no_gradient():
    target_logits = leaf([0, 1, 2])
    loss = ao.kl_div_with_logits(leaf([0, -INF, 1]), target_logits)
    assert loss == INF
    assert gradients(loss, target_logits) == [[0, 0, 0]]


@pytest.mark.parametrize(
    "call",
    [
        lambda x, teacher: ao.kl_div(x, teacher, where=teacher),
        ao.kl_div_with_logits,
        lambda x, teacher: ao.eltwise([x, teacher], "product"),
        lambda x, teacher: ao.eltwise([x, x, x], coeff=teacher),
        lambda x, teacher: ao.one_hot(teacher, 2, x[0]),
    ],
)
def test_a_teacher_made_in_inference_mode(call):
    x = uniform(3)
    with torch.inference_mode():
        teacher = torch.tensor([1, 0, 1])
    expected, result = gradients(call(x, teacher.clone()), x), call(x, teacher)
    with torch.inference_mode():
        teacher.zero_()
    assert gradients(result, x) == expected


@pytest.mark.parametrize(
    "call",
    [
        lambda x, two: ao.eltwise([x], coeff=two[None]),
        lambda x, two: ao.kl_div_with_logits(x, [0, 0], temperature=two),
        lambda x, two: ao.one_hot([1], two, x[0]),
    ],
)
def test_changing_a_parameter_after_the_call_changes_no_gradient(call):
    x, two = uniform(2), np.array(2)
    expected, result = gradients(call(x, two), x), call(x, two)
    two[...] = 1
    assert gradients(result, x) == expected


@pytest.mark.parametrize("create_graph", [False, True])
@pytest.mark.parametrize(
    "call",
    [
        ao.ndtri,
        lambda p: ao.kl_div(-p, p, "none"),
        lambda p: ao.kl_div(-p, p, "mean", axis=0),
        lambda p: ao.kl_div_with_logits(-p, p, "none"),
        lambda p: ao.eltwise(p, "product"),
        lambda p: ao.eltwise(p, "max"),
        lambda p: ao.one_hot([0, 1, 2], 3, p[0, 0, 0]),
    ],
)
def test_a_sparse_upstream_gradient(call, create_graph):
    p = uniform(3, 3, 3)

    def gradient(sparse):
        picked = call(p).gather(0, torch.zeros_like(call(p)[:1], dtype=int), sparse_grad=sparse)
        return torch.autograd.grad(picked.sum(), p, create_graph=create_graph)[0]

    assert torch.equal(gradient(sparse=True), gradient(sparse=False))


@pytest.mark.parametrize("requires_grad", [False, True])
@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float32, torch.float64])
def test_autocast_gives_the_dtypes_of_pytorch(dtype, requires_grad):
    x = torch.tensor([-60000, -26128, -9], dtype=dtype, requires_grad=requires_grad)
    ones = torch.ones_like(x)
    with torch.autocast("cpu"):
        for ours, theirs in [
            (ao.kl_div(x, ones, "sum"), torch.nn.functional.kl_div(x, ones, reduction="sum")),
            (ao.kl_div(x, 1.0, "none"), torch.nn.functional.kl_div(x, ones, reduction="none")),
            (ao.eltwise([x, ones]), x + ones),
            (ao.eltwise([x, ones], "product"), x * ones),
            (ao.eltwise([x, ones], "max"), torch.maximum(x, ones)),
        ]:
            torch.testing.assert_close(ours, theirs, rtol=0, atol=0)
            if requires_grad:
                assert gradients(ours, x) == gradients(theirs, x)


def test_under_autocast_a_float16_sum_may_exceed_float16():
    x = torch.tensor([-60000, -26128, -9], dtype=torch.float16)
    with torch.autocast("cpu", torch.float16):
        assert ao.kl_div(x, 1.0, "sum").item() == 86137
        assert ao.kl_div(x, 1.0, "sum", dtype=torch.float16).item() == INF
        assert ao.kl_div(x, 1.0, "sum", out=x.new_empty(())).item() == INF
        with pytest.raises(TypeError, match="target has dtype complex"):
            ao.kl_div(x, [1j])


@pytest.mark.parametrize(
    ("dtype", "p", "upstream"), [(torch.float32, 1e-44, 1e-10), (torch.float64, 1e-320, 1e-100)]
)
def test_ndtri_in_the_far_tail_with_a_small_upstream_gradient(dtype, p, upstream):
    p = leaf([p, p], dtype)
    score = ao.ndtri(p[0].item())
    expected = math.exp(score**2 / 2 + math.log(upstream * math.sqrt(math.tau)))
    result = ao.ndtri(p) * torch.tensor([upstream, 0], dtype=dtype)
    assert gradients(result, p) == [[pytest.approx(expected, rel=1e3 * torch.finfo(dtype).eps), 0]]


@pytest.mark.parametrize(
    ("dtype", "x", "target", "upstream"),
    [
        (torch.float32, -3e38, 2, 1e-3),
        (torch.float32, 0, 100, 1e-30),
        (torch.float32, 100, 100, 0),
        (torch.float64, -1e308, 2, 1e-3),
        (torch.float64, 0, 800, 1e-300),
    ],
)
def test_finite_gradients_of_kl_div_do_not_overflow(dtype, x, target, upstream):
    weighted = upstream and math.exp(target + math.log(upstream))
    expected = [-weighted, weighted * (target - x + 1)]
    inputs = leaf(x, dtype), leaf(target, dtype)
    actual = gradients(ao.kl_div(*inputs, log_target=True) * upstream, *inputs)
    assert actual == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize(("dtype", "big"), [(torch.float32, 2.0**100), (torch.float64, 2.0**1000)])
def test_finite_gradients_of_a_product_do_not_overflow(dtype, big):
    inputs = leaf([[big, big, 2], [big, big, 3], [1 / big, 0, 5], [1, 1, 7]], dtype)
    expected = [[1, 0, 105], [1, 0, 70], [INF, INF, 42], [big, 0, 30]]
    assert gradients(ao.eltwise(inputs, "product"), inputs) == [expected]
    assert gradients(ao.eltwise(inputs, "product") / big, inputs)[0][2] == [big, big, 42 / big]


@each_case(FORMS, lambda case: case.learned and len(case.inputs) > 1)
def test_changing_numpy_arrays_after_the_call_changes_no_gradient(case):
    place, arrays = case.learned[0], case.arrays(np.float64, (6, 300))
    arrays[place] = learned = leaf(arrays[place])
    expected, result = gradients(case(*arrays), learned), case(*arrays)
    for array in arrays:
        if array is not learned:
            array[...] = 0
    assert gradients(result, learned) == expected


def test_numpy_arrays_are_copied_only_for_a_gradient_and_never_spread_out():
    x, teacher = uniform(64, 2**14), np.zeros((64, 2**14))
    with torch.no_grad():
        assert bytes_allocated(lambda: ao.kl_div_with_logits(x, teacher)) < teacher.nbytes / 8
    repeated = np.broadcast_to(teacher[0], teacher.shape)
    assert bytes_allocated(lambda: ao.kl_div_with_logits(x, repeated)) < teacher.nbytes / 8


@pytest.mark.parametrize("packs", [lambda tensor: True, lambda tensor: tensor.ndim == 2])
@pytest.mark.parametrize("route", ["eager", "compiled", "exported"])
def test_a_hook_that_rounds_what_is_saved_gives_the_gradient_at_the_rounded_inputs(route, packs):
    class Loss(torch.nn.Module):
        def forward(self, logits, teacher):
            return ao.kl_div_with_logits(logits, teacher)

    logits, teacher = leaf(9 * torch.randn(4, 300), torch.float32), 9 * torch.randn(4, 300)
    loss = Loss()
    if route == "compiled":
        loss = torch.compile(loss, fullgraph=True, backend="aot_eager")
    elif route == "exported":
        loss = torch.export.export(loss, (logits.detach(), teacher)).module()

    def pack(tensor):
        is_packed = tensor.ndim and packs(tensor)  # The temperature stays as it is.
        return tensor.dtype, tensor.bfloat16() if is_packed else tensor

    with torch.autograd.graph.saved_tensors_hooks(pack, lambda packed: packed[1].to(packed[0])):
        result = loss(logits, teacher)
    rounded = (each.detach().bfloat16().float() for each in (logits, teacher))
    expected = ao.backward(ao.kl_div_with_logits, 1.0, *rounded)["logits"]
    assert gradients(result, logits) == [expected.tolist()]


def test_a_gradient_that_is_differentiated_again_keeps_a_depth_found_from_the_data():
    on = leaf(2)
    (found,) = torch.autograd.grad(ao.one_hot([0, 2], None, on).sum(), on, create_graph=True)
    assert found == 2
