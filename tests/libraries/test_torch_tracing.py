"""Compiled, exported and transformed calls give the bits of eager ones."""

import functools
import io

import numpy as np
import pytest

import ascend_ops as ao
from ascend_ops._core.call import Call
from ascend_ops._core.description import Operator
from tests.support.catalogue import FORMS, each_case
from tests.support.processes import run_python

from .tensors import tensors_of
from .tracing import EVERY_ROLE, LONG_ROWS, each_form_and_dtype, is_learned

torch = pytest.importorskip("torch")
pytestmark = pytest.mark.filterwarnings(
    "error::UserWarning",
    # PyTorch 2.4's export says these of any operator that is not its own, and of any constant.
    "ignore:At pre-dispatch tracing",
    "ignore:.*get_attr",
    "ignore:.*does not reference an nn.Module",
    # After a reset, collecting code that was compiled earlier has PyTorch delete a global twice.
    "ignore:Exception ignored in.*ExactWeakKeyDictionary",
)

assert_equal = functools.partial(torch.testing.assert_close, rtol=0, atol=0)


@pytest.fixture(autouse=True)
def _forget_compiled_code():
    torch.compiler.reset()


def upstream_for(result):
    return torch.linspace(-1, 2, result.numel()).reshape(result.shape).to(result)


def with_gradients(function, inputs):
    result = function(*inputs)
    learned = [each for each in inputs if each.requires_grad]
    return result, learned and torch.autograd.grad(result, learned, upstream_for(result))


def assert_same_as_eager(traced, function, inputs):
    assert_equal(with_gradients(traced, inputs), with_gradients(function, inputs))


class Model(torch.nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, inputs):
        return self.function(*inputs)


def counting_backend():
    from torch._dynamo.testing import CompileCounterWithBackend

    return CompileCounterWithBackend("aot_eager")


@each_form_and_dtype([ao.bfloat16, np.float64], lambda case: case in map(FORMS.get, EVERY_ROLE))
def test_each_role_compiles_in_narrow_and_wide_dtypes(case, dtype):
    compiled = torch.compile(lambda *inputs: case(*inputs), fullgraph=True, backend="aot_eager")
    assert_same_as_eager(compiled, case, tensors_of(case, dtype))


@each_case(FORMS)
def test_one_graph_serves_every_size(case):
    backend = counting_backend()
    compiled = torch.compile(
        lambda *inputs: case(*inputs), fullgraph=True, dynamic=True, backend=backend
    )
    # The number of stacked inputs is part of the graph, as a list's length is.
    is_stacked = case is FORMS["stacked product"]
    for rows, classes in [(6, 5), (9, 7), (4, 300)]:
        inputs = tensors_of(case, shape=(6 if is_stacked else rows, classes))
        assert_same_as_eager(compiled, case, inputs)
    assert backend.frame_count == 1


def every_form(*inputs):
    return [case(*own) for case, own in zip(FORMS.values(), inputs)]  # noqa: B905


def assert_every_form_is_as_eager(traced, inputs):
    learned = [each for own in inputs for each in own if each.requires_grad]

    def outcome(function):
        results = function(*inputs)
        tracked = [each for each in results if each.requires_grad]
        return results, torch.autograd.grad(tracked, learned, [*map(upstream_for, tracked)])

    assert_equal(outcome(traced), outcome(every_form))


@pytest.mark.parametrize(("dynamic", "transposes"), [(False, True), (True, False)])
def test_inductor_compiles_every_form_to_one_graph(dynamic, transposes):
    def laid_out(each):
        return each.detach().T.contiguous().T.requires_grad_(each.requires_grad)

    inputs = [tensors_of(case) for case in FORMS.values()]
    if transposes:
        inputs = [[laid_out(each) if each.ndim == 2 else each for each in own] for own in inputs]
    assert_every_form_is_as_eager(
        torch.compile(every_form, fullgraph=True, dynamic=dynamic), inputs
    )


def test_a_changing_temperature_and_depth_need_no_new_graph():
    def loss(x, target, labels, temperature):
        hard = ao.one_hot(labels, x.shape[-1], 9.0)
        return ao.kl_div_with_logits(x, target + hard, temperature=temperature)

    backend = counting_backend()
    compiled = torch.compile(loss, fullgraph=True, dynamic=True, backend=backend)
    for classes in range(5, 9):
        inputs = *torch.randn(2, 3, classes), torch.arange(3), torch.tensor(classes / 7)
        assert_equal(compiled(*inputs), loss(*inputs))
    assert backend.frame_count == 1


def test_a_python_float_may_change_between_calls():
    def entropy(x, temperature):
        return ao.entropy_with_logits(x, temperature=temperature)

    compiled, x = torch.compile(entropy, fullgraph=True, backend="aot_eager"), torch.randn(3, 4)
    for temperature in (0.3, 0.7, 1.1, 1.9):
        assert_equal(compiled(x, temperature), entropy(x, temperature))


def test_numpy_arrays_and_a_parameter_list_beside_tensors():
    parameters, weights = torch.nn.ParameterList([*torch.randn(2, 3)]), np.array([0.1, 0.7])

    def mixed(x):
        return ao.kl_div(x, [0.2, 0.3, 0.5], "none") + ao.eltwise(parameters, coeff=weights)

    x = torch.randn(3)
    assert_equal(torch.compile(mixed, fullgraph=True, backend="aot_eager")(x), mixed(x))


def test_changing_numpy_arrays_after_a_compiled_call_changes_no_gradient():
    def loss(x):
        return ao.kl_div_with_logits(x, teacher, where=mask) + ao.eltwise([x, teacher], 0).sum()

    x = torch.randn(2, 3, requires_grad=True)
    teacher, mask = np.float32([[3, 1, 0], [0, 2, 1]]), np.array([True, False])
    expected, result = torch.autograd.grad(loss(x), x), torch.compile(loss, fullgraph=True)(x)
    teacher[:], mask[:] = 0, True
    assert_equal(torch.autograd.grad(result, x), expected)


@pytest.mark.parametrize("dtype", [np.dtype("float16"), "float64", float, torch.bfloat16])
def test_each_way_to_name_a_dtype_compiles(dtype):
    def scores(x):
        return ao.ndtr(x, dtype=dtype)

    x = torch.randn(3)
    assert_equal(torch.compile(scores, fullgraph=True, backend="eager")(x), scores(x))


def test_autocast_acts_as_in_eager_code():
    def losses(x, weight):
        with torch.autocast("cpu", torch.bfloat16):
            logits = x @ weight
            return (
                ao.kl_div(logits, 0.25, "none") + ao.entropy_with_logits(logits) + ao.ndtr(logits)
            )

    inputs = [torch.randn(4, 4, requires_grad=True) for _ in range(2)]
    assert losses(*inputs).dtype == torch.float32
    assert_same_as_eager(torch.compile(losses, fullgraph=True, backend="aot_eager"), losses, inputs)


UNTRACEABLE = {
    "pass depth as a Python integer": lambda x: ao.one_hot(x.argmax(-1)),
    "pass out=None": lambda x: ao.ndtr(x, out=torch.empty(3, 4)),
    "pass them to it outside": lambda x: torch.from_numpy(ao.compare_logits(x, -x).kl),
    "differentiate .* with torch.func.grad": lambda x: ao.backward(ao.ndtr, 1.0, x)["x"],
}


@pytest.mark.parametrize("advice", UNTRACEABLE)
def test_what_cannot_be_traced_says_what_to_do(advice):
    from torch.fx.experimental.proxy_tensor import make_fx

    function, x = UNTRACEABLE[advice], torch.randn(3, 4)
    with pytest.raises(RuntimeError, match=advice):
        make_fx(function)(x)
    with pytest.raises(RuntimeError, match=advice):
        torch.export.export(Model(function), ([x],), strict=False)
    with pytest.raises(RuntimeError, match=advice):
        torch.vmap(function)(x[None])
    with pytest.raises(RuntimeError, match=advice if torch.__version__ >= "2.7" else None):
        torch.compile(function, fullgraph=True, backend="eager")(x)


@pytest.mark.parametrize("advice", UNTRACEABLE)
def test_it_still_runs_between_graphs(advice):
    function, x = UNTRACEABLE[advice], torch.randn(3, 4, dtype=torch.bfloat16).float()
    assert_equal(torch.compile(lambda x: function(x) + 1, backend="eager")(x), function(x) + 1)


def test_numpy_arrays_alone_give_a_numpy_array_in_compiled_code():
    p = np.array([0.25, 0.5])
    scores, _ = torch.compile(lambda x: (ao.ndtri(p), x + 1), backend="eager")(torch.ones(1))
    assert type(scores) is np.ndarray
    assert scores.tolist() == ao.ndtri(p).tolist()


@pytest.mark.filterwarnings("ignore:.*torch.jit.*deprecated")
def test_jit_trace_is_refused():
    with pytest.raises(
        RuntimeError, match=r"ndtri does not support torch\.jit\.trace; use torch\.ex"
    ):
        torch.jit.trace(lambda p: ao.ndtri(p), torch.rand(2))


@pytest.mark.parametrize("backend", ["aot_eager", "inductor"])
def test_an_index_out_of_range_in_a_graph_is_an_error(backend):
    x = torch.randn(2, 3)
    for function in [
        lambda y: ao.cross_entropy_with_logits(x, y),
        lambda y: ao.sparse_kl_div_with_logits(x, y[:, None], x[:, :1] - 9),
        lambda y: ao.one_hot(y, 3, out_of_range="raise"),
    ]:
        compiled = torch.compile(function, fullgraph=True, backend=backend)
        compiled(torch.tensor([0, 2]))
        with pytest.raises(ValueError, match=str(2**40)):
            compiled(torch.tensor([0, 2**40]))


@pytest.mark.parametrize("strict", [False, True])
def test_an_exported_program_is_saved_loaded_and_differentiated(strict):
    file = io.BytesIO()
    example = [[each.detach() for each in tensors_of(case)] for case in FORMS.values()]
    torch.export.save(torch.export.export(Model(every_form), (example,), strict=strict), file)
    file.seek(0)
    module = torch.export.load(file).module()
    inputs = [tensors_of(case, seed=1) for case in FORMS.values()]
    assert_every_form_is_as_eager(lambda *own: module([*own]), inputs)


def test_an_exported_program_drops_no_tangent():
    x = torch.zeros(3)
    module = torch.export.export(Model(ao.ndtr), ([x],)).module()
    # PyTorch 2.4 refuses first, in words of its own.
    refusal = r"ndtr has no forward-mode derivative|with functorch transforms|with forward mode AD"
    with pytest.raises(RuntimeError, match=refusal):
        torch.func.jvp(lambda x: module([x]) + x, (x,), (x + 1,))
    dual = torch.autograd.forward_ad
    with dual.dual_level(), pytest.raises(RuntimeError, match=refusal):
        module([dual.make_dual(x, x + 1)])
    _, tangent = torch.func.jvp(lambda y: y * ao.ndtr(x.clone()), (x,), (x + 1,))
    assert tangent.tolist() == [0.5] * 3


def test_an_export_leaves_sizes_free():
    case, rows, classes = FORMS["cross_entropy"], torch.export.Dim("rows"), torch.export.Dim("k")
    program = torch.export.export(
        Model(case),
        ([each.detach() for each in tensors_of(case)],),
        dynamic_shapes=([{0: rows, 1: classes}, {0: rows}],),
    )
    inputs = tensors_of(case, shape=(3, 700))
    assert_same_as_eager(lambda *own: program.module()([*own]), case, inputs)


@pytest.mark.parametrize("imports", ["ascend_ops, torch", "torch, ascend_ops"])
def test_either_import_order_loads_and_compiles(imports, tmp_path):
    path = tmp_path / "scores.pt2"
    torch.export.save(torch.export.export(Model(ao.ndtr), ([torch.zeros(1)],)), path)
    process = run_python(f"""
import sys
import {imports}
assert "torch._dynamo" not in sys.modules
assert "import_hook" not in repr([torch.__spec__, torch.__loader__])
assert "torch" not in [getattr(each, "library", None) for each in sys.meta_path]
print(torch.export.load({str(path)!r}).module()([torch.zeros(1)]).item())
compiled = torch.compile(lambda p: ascend_ops.ndtri(p), fullgraph=True, backend="eager")
print(compiled(torch.ones(1)).item())
""")
    assert process.stdout.split() == ["0.5", "inf"], process.stderr


@each_case(FORMS)
def test_the_registered_operators_pass_opcheck(case):
    from torch.fx.experimental.proxy_tensor import make_fx

    class Checker(torch.fx.Interpreter):
        def call_function(self, target, args, kwargs):
            if getattr(target, "namespace", None) == "ascend_ops":
                is_forward = "backward" not in str(target)
                own = torch.fx.node.map_aggregate(args, functools.partial(leaf, is_forward))
                torch.library.opcheck(
                    target, tuple([*a] if isinstance(a, list) else a for a in own)
                )
                checked.append(target)
            return super().call_function(target, args, kwargs)

    def leaf(is_forward, value):
        if not isinstance(value, torch.Tensor):
            return value
        return value.detach().requires_grad_(is_forward and any(value is each for each in learned))

    checked, inputs = [], tensors_of(case, shape=LONG_ROWS)
    learned = [inputs[place] for place in case.learned]
    Checker(make_fx(lambda *own: with_gradients(case, own))(*inputs)).run(*inputs)
    assert len(checked) == 1 + bool(case.learned)


@each_case(FORMS)
def test_meta_tensors_give_the_shape_and_dtype(case):
    inputs = tensors_of(case, ao.bfloat16)
    on_meta = [each.detach().to("meta").requires_grad_(each.requires_grad) for each in inputs]
    result, gradients = with_gradients(case, on_meta)
    expected, expected_gradients = with_gradients(case, inputs)
    for actual, model in zip([result, *gradients], [expected, *expected_gradients], strict=True):
        assert (actual.is_meta, actual.shape, actual.dtype) == (True, model.shape, model.dtype)


def test_a_traced_call_is_checked_as_an_eager_one_is():
    x = torch.empty(2, 3, device="meta")
    with pytest.raises(ValueError, match=r"x has shape \(2, 3\) and target has shape \(3, 2\)"):
        ao.kl_div(x, x.T)
    with pytest.raises(ValueError, match="temperature must be finite and above 0"):
        ao.entropy_with_logits(x, temperature=0)
    with pytest.raises(TypeError, match=r"x must be a dense tensor.*complex64"):
        ao.ndtr(x * 1j)


def batches_of(case, dtype, count=3):
    examples = [[each.detach() for each in tensors_of(case, dtype, seed=n)] for n in range(count)]
    return examples, [torch.stack(column) for column in zip(*examples, strict=True)]


@each_form_and_dtype()
def test_vmap_gives_each_example_its_own_bits(case, dtype):
    examples, batch = batches_of(case, dtype)
    expected = torch.stack([case(*each) for each in examples])
    assert_equal(torch.vmap(case)(*batch), expected)
    assert torch.vmap(case)(*(each[:0] for each in batch)).shape == expected[:0].shape


@each_case(FORMS)
def test_nested_vmap_over_some_inputs_and_any_axis(case):
    examples, (firsts, *others) = batches_of(case, np.float32)
    inner = torch.vmap(case, (-1, *[None] * len(others)))
    outer = torch.vmap(lambda _, *rest: inner(firsts.movedim(0, -1), *rest))
    expected = [[case(first, *rest) for first in firsts] for _, *rest in examples]
    assert_equal(outer(firsts, *others), torch.stack([*map(torch.stack, expected)]))


def weighted(function):
    def total(*inputs):
        result = function(*inputs)
        return (result * upstream_for(result)).sum()

    return total


@each_form_and_dtype([ao.bfloat16, np.float64], is_learned)
def test_func_grad_alone_and_for_each_example(case, dtype):
    gradient = torch.func.grad(weighted(case), case.learned)
    examples, batch = batches_of(case, dtype)
    expected = [with_gradients(case, tensors_of(case, dtype, seed=n))[1] for n in range(3)]
    assert_equal(gradient(*examples[0]), expected[0])
    assert_equal(torch.vmap(gradient)(*batch), tuple(map(torch.stack, zip(*expected, strict=True))))


@each_case(FORMS, is_learned)
def test_autograd_through_vmap_sums_over_a_shared_input(case):
    _, batch = batches_of(case, np.float64)
    shared, axes = case.learned[-1], [0] * len(batch)
    batch[shared], axes[shared] = batch[shared][0].requires_grad_(), None

    def in_a_loop(*inputs):
        columns = [
            each if axis == 0 else [each] * 3 for each, axis in zip(inputs, axes, strict=True)
        ]
        return torch.stack([*map(case, *columns)])

    def in_vmap(*inputs):
        return torch.vmap(lambda _, *own: case(*own), (0, *axes))(torch.ones(3), *inputs)

    # Autograd adds the examples' gradients up in the result's dtype.
    eps = torch.finfo(in_a_loop(*batch).dtype).eps
    torch.testing.assert_close(
        with_gradients(in_vmap, batch), with_gradients(in_a_loop, batch), rtol=4 * eps, atol=8 * eps
    )


def test_jacobians_by_every_route():
    x = torch.randn(2, 3, dtype=torch.float64, requires_grad=True)

    def rows(x):
        return ao.kl_div_with_logits(x, x.flip(0), "none") + ao.eltwise([x, x], "product")[:, 0]

    expected, result = torch.autograd.functional.jacobian(rows, x), rows(x)
    torch.testing.assert_close(torch.func.jacrev(rows)(x), expected)
    by_row = torch.vmap(lambda row: torch.autograd.grad(result, x, row, retain_graph=True)[0])
    torch.testing.assert_close(by_row(torch.eye(2).double()), expected)
    with pytest.raises(RuntimeError, match=r"batched gradients.*vectorize=False"):
        torch.autograd.functional.jacobian(rows, x, vectorize=True)


def test_transforms_inside_compile():
    gradients = torch.vmap(torch.func.grad(lambda x, y: ao.cross_entropy_with_logits(x, y)))
    inputs = torch.randn(4, 5), torch.arange(4)
    compiled = torch.compile(lambda *own: gradients(*own), fullgraph=True, backend="aot_eager")
    assert_equal(compiled(*inputs), gradients(*inputs))


def test_vmap_of_an_elementwise_function_is_one_call(monkeypatch):
    from ascend_ops._core.call import Call

    calls, run = [], Call.run
    monkeypatch.setattr(Call, "run", lambda call: calls.append(call.name) or run(call))
    torch.vmap(lambda p, y: ao.kl_div(p, 0.5, "none") + ao.one_hot(y, 2))(
        torch.rand(50), torch.zeros(50)
    )
    assert calls == ["kl_div", "one_hot"]


def test_what_has_no_derivative_says_what_to_do():
    x = torch.tensor(0.5)
    with pytest.raises(RuntimeError, match="kl_div has no second derivative; detach"):
        torch.func.grad(torch.func.grad(ao.kl_div))(x, x)
    with pytest.raises(RuntimeError, match="kl_div has no forward-mode derivative; use"):
        torch.func.jacfwd(ao.kl_div)(x, x)
    with pytest.raises(RuntimeError, match=r"temperature requires gradients.*detach it"):
        torch.func.grad(lambda t: ao.entropy_with_logits(torch.ones(2), temperature=t))(x)


def test_functionalize_never_reads_memory_that_is_not_there():
    with pytest.raises(RuntimeError, match="Functionalize"):
        torch.func.functionalize(ao.ndtr)(torch.ones(2))


def test_a_parameter_added_after_a_release_comes_last_and_may_be_left_out():
    """No operator has one yet, so `where` stands in. tests/stored/ holds the released schemas."""
    from ascend_ops._adapters.pytorch import node

    operator, x = Operator(ao.entropy_with_logits), torch.ones(2, 3)
    released = node.Node.split(Call.bind(operator.function, x, temperature=x[0, 0]), weak=0)
    operator.added = ("where",)
    assert "int batch_ndim, Tensor? where=None)" in node.forward_schema(operator)
    *own, _where, dtype, _out = released[0].with_operands(released[1]).values()
    for added in (), (None,), (x[:, 0],):
        found, tensors = node.Node.from_arguments(operator, [*own, dtype, 0, 0, *added])
        assert found.with_operands(tensors).arguments()["where"] is (*added, None)[0]
