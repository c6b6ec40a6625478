"""Under jit, grad and vmap a call goes through XLA, with the bits of an eager one."""

import functools
import subprocess
from pathlib import Path

import numpy as np
import pytest

import ascend_ops as ao
from tests.support.catalogue import FORMS, each_case
from tests.support.checks import assert_same_bits
from tests.support.processes import output_of, run_python

from .tensors import tensors_of
from .tracing import LONG_ROWS, each_form_and_dtype, is_learned

jax = pytest.importorskip("jax")
jnp = jax.numpy
pytestmark = pytest.mark.filterwarnings("error::UserWarning")


@pytest.fixture
def _wide_if_needed(dtype):
    with jax.enable_x64(dtype is np.float64):
        yield


def assert_equal(actual, expected):
    assert isinstance(actual, jax.Array)
    assert_same_bits(np.asarray(actual), np.asarray(expected))


def upstream_for(result):
    return np.linspace(-1, 2, result.size).reshape(result.shape).astype(result.dtype)


def gradients_of(case):
    def gradients(*inputs):
        def of_learned(*learned):
            replaced = dict(enumerate(inputs)) | dict(zip(case.learned, learned, strict=True))
            return case(*replaced.values())

        result, pull_back = jax.vjp(of_learned, *(inputs[place] for place in case.learned))
        return pull_back(upstream_for(result))

    return gradients


@pytest.mark.usefixtures("_wide_if_needed")
@each_form_and_dtype()
def test_jit(case, dtype):
    arrays = case.arrays(dtype)
    assert_equal(jax.jit(case)(*arrays), case(*arrays))


@pytest.mark.usefixtures("_wide_if_needed")
@each_form_and_dtype(only=is_learned)
def test_gradients_have_the_bits_that_pytorch_gets(case, dtype):
    arrays, tensors = case.arrays(dtype, LONG_ROWS), tensors_of(case, dtype, LONG_ROWS)
    result = case(*tensors)
    result.backward(result.new_tensor(upstream_for(case(*arrays)).astype(float)))
    found = jax.jit(gradients_of(case))(*arrays)
    for gradient, place in zip(found, case.learned, strict=True):
        assert_equal(gradient, tensors[place].grad.double().numpy().astype(dtype))


def batches_of(case, count=3):
    examples = [case.arrays(np.float32, seed=seed) for seed in range(count)]
    return examples, [np.stack(column) for column in zip(*examples, strict=True)]


@each_case(FORMS)
def test_vmap_gives_each_example_its_own_bits(case):
    examples, batch = batches_of(case)
    expected = np.stack([case(*each) for each in examples])
    assert_equal(jax.vmap(case)(*batch), expected)
    assert_equal(jax.vmap(case)(*(each[:0] for each in batch)), expected[:0])


@each_case(FORMS)
def test_nested_vmap_over_some_inputs_and_any_axis(case):
    examples, (firsts, *others) = batches_of(case)
    inner = jax.vmap(case, (-1, *[None] * len(others)))
    outer = jax.vmap(lambda _, *rest: inner(np.moveaxis(firsts, 0, -1), *rest))
    expected = [[case(first, *rest) for first in firsts] for _, *rest in examples]
    assert_equal(jax.jit(outer)(firsts, *others), np.array(expected))


@each_case(FORMS, is_learned)
@pytest.mark.parametrize("shares", [False, True])
def test_gradients_for_each_example(case, shares):
    _, (firsts, *others) = batches_of(case)
    others = [each[0] for each in others] if shares else others
    gradients = jax.jit(gradients_of(case))
    found = jax.vmap(gradients, (0, *[None if shares else 0] * len(others)))(firsts, *others)
    for n, first in enumerate(firsts):
        expected = gradients(first, *(each if shares else each[n] for each in others))
        for actual, model in zip(found, expected, strict=True):
            assert_equal(actual[n], model)


def test_a_jacobian_shares_one_summary_between_its_rows():
    x = np.random.default_rng(0).normal(size=(2, 300)).astype(np.float32)
    rows = [ao.backward(ao.entropy_with_logits, row, x, "none")["logits"] for row in np.eye(2)]
    assert_equal(jax.jacrev(lambda x: ao.entropy_with_logits(x, "none"))(x), np.stack(rows))


def test_inside_scan_and_checkpoint():
    def total(x):
        step = jax.checkpoint(lambda loss, row: (loss + ao.entropy_with_logits(row), None))
        return jax.lax.scan(step, jnp.float32(0), x)[0]

    x = np.random.default_rng(0).normal(size=(3, 300)).astype(np.float32)
    rows = [ao.backward(ao.entropy_with_logits, 1.0, row)["logits"] for row in x]
    assert_equal(jax.grad(total)(x), np.stack(rows))


def test_the_program_has_no_callback_and_no_copy():
    x = jnp.ones((8, 300))
    program = jax.jit(jax.grad(ao.kl_div_with_logits)).lower(x, x).compile()
    text = program.as_text()
    assert text.count('custom_call_target="ascend_ops"') == 2
    assert "callback" not in text.partition("ENTRY")[2]
    assert program.memory_analysis().temp_size_in_bytes < x.nbytes / 8


def test_subnormal_numbers_are_not_flushed():
    p = np.float32([1e-40, 0.5])
    assert_equal(jax.jit(ao.ndtri)(p), ao.ndtri(p))
    assert_equal(jax.jit(ao.ndtr)(ao.ndtri(p)), ao.ndtr(ao.ndtri(p)))


def test_numpy_arrays_keep_their_64_bits():
    x, target = np.float32([[0.3, -1, 2]]), np.array([[0.3, -1 + 1e-9, 2]])
    expected = ao.kl_div_with_logits(x, target.astype(">f8"), dtype=np.float32)
    assert 0 < expected < 1e-15
    assert_equal(jax.jit(lambda x: ao.kl_div_with_logits(x, target.astype(">f8")))(x), expected)
    with pytest.raises(jax.errors.JaxRuntimeError, match=str(2**32 + 1)):
        jax.jit(lambda x: ao.cross_entropy_with_logits(x, [2**32 + 1]))(x).block_until_ready()


def test_a_python_number_passed_to_jit_does_not_promote():
    x = np.full(3, -1, ao.bfloat16)
    assert_equal(jax.jit(ao.kl_div)(x, 0.5), ao.kl_div(x, 0.5))
    halves = jnp.full(3, 0.3)
    assert_equal(jax.vmap(ao.ndtri)(halves), ao.ndtri(halves))


def test_float8_has_gradients():
    x = jnp.asarray([0.5, -1], jnp.float8_e4m3fn)
    assert_equal(jax.grad(lambda x: ao.ndtr(x).sum())(x), ao.backward(ao.ndtr, 1.0, x)["x"])


def test_an_export_leaves_sizes_free():
    rows, classes = jax.export.symbolic_shape("rows, classes")
    case = FORMS["cross_entropy"]
    exported = jax.export.export(
        jax.jit(case),
        disabled_checks=[jax.export.DisabledSafetyCheck.custom_call("ascend_ops")],
    )(jax.ShapeDtypeStruct((rows, classes), np.float32), jax.ShapeDtypeStruct((rows,), np.int32))
    arrays = case.arrays(np.float32, LONG_ROWS)
    assert_equal(exported.call(*arrays), case(*arrays))


@pytest.mark.parametrize("transform", [jax.jit, lambda f: lambda y: jax.vmap(f)(y[None])])
def test_an_index_out_of_range_is_an_error(transform):
    x = jnp.zeros((2, 3))
    for function in [
        lambda y: ao.cross_entropy_with_logits(x, y),
        jax.grad(lambda y: ao.cross_entropy_with_logits(x + y[0], y.astype(int))),
        lambda y: ao.sparse_kl_div_with_logits(x, y[:, None], x[:, :1] - 9),
        lambda y: ao.one_hot(y, 3, out_of_range="raise"),
    ]:
        transform(function)(jnp.array([0.0, 2])).block_until_ready()
        with pytest.raises((jax.errors.JaxRuntimeError, ValueError), match=r"1000.* at position"):
            transform(function)(jnp.array([0.0, 1000])).block_until_ready()


@pytest.mark.parametrize(
    ("message", "function"),
    [
        ("pass depth as a Python integer", lambda x: ao.one_hot(x)),
        ("pass depth as a Python integer", lambda x: ao.one_hot([0], x[0].astype(int))),
        ("pass out=None", lambda x: ao.ndtr(x, out=np.empty(2))),
        ("pass them to it outside", lambda x: ao.compare_logits(x, x)),
        (r"differentiate the operator with jax\.grad", lambda x: ao.backward(ao.ndtr, 1.0, x)),
        ("no second derivative; pass", lambda x: jax.grad(jax.grad(ao.kl_div))(x[0], 0.5)),
        ("no second derivative; pass", lambda x: jax.hessian(ao.entropy_with_logits)(x)),
        (
            r"pass jax\.lax\.stop_gradient\(temperature\)",
            jax.grad(lambda x: ao.entropy_with_logits(x, temperature=x[0])),
        ),
        ("forward-mode autodiff", lambda x: jax.jacfwd(ao.kl_div)(0.5, 0.5)),
        ("x has dtype complex64", lambda x: ao.ndtr(x * 1j)),
    ],
)
def test_what_cannot_be_traced_says_what_to_do(message, function):
    with pytest.raises(TypeError, match=message):
        jax.jit(function)(jnp.ones(2))


def test_the_advice_on_a_second_derivative_works():
    slope = jax.grad(lambda x: ao.kl_div(x, 0.5))
    assert jax.grad(lambda x: x * slope(jax.lax.stop_gradient(x)))(1.0) == slope(1.0)


def gradients_on_two_devices(manner):
    student, teacher = jnp.arange(12.0).reshape(4, 3) ** 0.5, jnp.array([0.0, 2.0, 1.0])
    rows, whole = jax.P("rows"), jax.P()

    def loss(student, teacher):
        scores = jax.grad(lambda x: ao.ndtr(x).sum())(student) + ao.log_ndtr(student)
        return ao.kl_div_with_logits(student, teacher, "sum", temperature=2.0) + scores.sum()

    expected = jax.grad(loss, (0, 1))(student, teacher)
    with jax.set_mesh(jax.make_mesh((2,), ("rows",))):
        inputs = jax.device_put(student, rows), jax.device_put(teacher, whole)
        by_hand = jax.shard_map(
            lambda *own: jax.lax.psum(loss(*own), "rows"), in_specs=(rows, whole), out_specs=whole
        )
        found = jax.jit(jax.grad(by_hand if manner == "shard_map" else loss, (0, 1)))(*inputs)
    assert len(found[0].devices()) == 2
    for actual, alone in zip(found, expected, strict=True):
        np.testing.assert_allclose(actual, alone, atol=1e-6)


def bad_values_on_two_devices():
    """Row 2 is the second device's, and each sum over the rows is a collective."""
    x, rows = jnp.arange(12.0).reshape(4, 3) ** 0.5, jax.P("rows")
    good, log_p = jnp.array([[0, 1]] * 4), jnp.full((4, 2), -1.0)

    def across_devices(loss):
        def with_total(x, classes):
            found = loss(x, classes)
            return found, jax.lax.psum(found.sum(), "rows")

        sharded = jax.shard_map(with_total, in_specs=rows, out_specs=(rows, jax.P()))
        gradient = jax.grad(lambda *inputs: sharded(*inputs)[1])
        return jax.jit(lambda *inputs: (sharded(*inputs)[0], gradient(*inputs)))

    def cross_entropy(x, classes):
        return ao.cross_entropy_with_logits(x, classes[:, 1], "none")

    def sparse(x, classes):
        return ao.sparse_kl_div_with_logits(x, classes, np.asarray(log_p)[: len(x)], "none")

    def encoded(x, classes):
        return (x * ao.one_hot(classes[:, 1], 3, out_of_range="raise")).sum(1)

    for loss, bad, spoilt in [
        (cross_entropy, 3, [2]),
        (sparse, 3, [2]),
        (sparse, 0, [2]),
        (encoded, 3, [2, 3]),
    ]:
        bad_classes = good.at[2, 1].set(bad)
        with jax.set_mesh(jax.make_mesh((2,), ("rows",))):
            clean, found = (
                across_devices(loss)(*jax.device_put((x, each), rows))
                for each in (good, bad_classes)
            )
        for actual, expected in zip(found, map(np.array, clean), strict=True):
            expected[spoilt] = np.nan
            np.testing.assert_array_equal(actual, expected)
    for dtype, filled in [(np.int32, -1), (np.uint8, 255), (bool, True)]:
        encode = functools.partial(ao.one_hot, depth=2, out_of_range="raise", dtype=dtype)
        assert jax.jit(encode)(jnp.array([0, 2])).tolist() == [[filled] * 2] * 2


def test_on_two_devices_gradients_are_those_of_one_and_a_bad_value_gives_nan():
    code = f"""
from {__name__} import *
gradients_on_two_devices("shard_map"), gradients_on_two_devices("explicit")
bad_values_on_two_devices()"""
    output_of(code, JAX_NUM_CPU_DEVICES="2")


def test_a_traced_call_is_checked_as_an_eager_one_is():
    x = jnp.ones((2, 3))
    with pytest.raises(ValueError, match=r"x has shape \(2, 3\) and target has shape \(3, 2\)"):
        jax.eval_shape(ao.kl_div, x, x.T)
    with pytest.raises(ValueError, match="temperature must be finite and above 0"):
        jax.eval_shape(lambda x: ao.entropy_with_logits(x, temperature=0), x)


def test_a_tensor_cannot_stand_beside_a_tracer():
    torch = pytest.importorskip("torch")
    with pytest.raises(TypeError, match="target is a torch array"):
        jax.jit(lambda x: ao.kl_div(x, torch.ones(2)))(jnp.ones(2))


@pytest.mark.parametrize(
    "changes",
    [{"operator": "unknown"}, {"packed": ""}, {"packed": "f"}, {"ndim": np.int64(9)}, {"x": "no"}],
)
def test_a_call_of_another_form_is_an_error(changes):
    jax.jit(ao.ndtr)(0.0)
    outputs = [jax.ShapeDtypeStruct((2,), np.float32), jax.ShapeDtypeStruct((0, 2), np.uint32)]
    handler = jax.ffi.ffi_call("ascend_ops", outputs)
    sound = {"operator": "ndtr", "packed": ".", "ndim": np.int64(1), "x": np.int64(1)}
    assert handler(jnp.zeros(2), **sound)[0].tolist() == [0.5, 0.5]
    with pytest.raises((jax.errors.JaxRuntimeError, ValueError), match="INVALID_ARGUMENT"):
        jax.block_until_ready(handler(jnp.zeros(2), **sound | changes))


@pytest.mark.parametrize("imports", ["ascend_ops, jax", "jax, ascend_ops"])
def test_either_import_order_works(imports):
    process = run_python(f"import {imports}; print(jax.jit(ascend_ops.ndtr)(0.0))")
    assert process.stdout == "0.5\n", process.stderr


def test_the_handler_agrees_with_the_header_of_jaxlib():
    root = Path(__file__).parents[2]
    folders = [f"-I{root / 'csrc'}", f"-I{jax.ffi.include_dir()}"]
    source = root / "tests/native/xla_interface.c"
    process = subprocess.run(
        ["cc", "-fsyntax-only", *folders, source], capture_output=True, text=True
    )
    assert process.returncode == 0, process.stderr
