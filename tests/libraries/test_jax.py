"""JAX arrays are read in place, and give JAX arrays with the dtypes of a traced call."""

import numpy as np
import pytest

import ascend_ops as ao
from tests.support.catalogue import FORMS, each_case
from tests.support.checks import assert_identical, assert_same_bits
from tests.support.memory import bytes_allocated

jax = pytest.importorskip("jax")
jnp = jax.numpy


def assert_is_jax(actual, expected):
    assert isinstance(actual, jax.Array)
    assert_same_bits(np.asarray(actual), expected)


@each_case(FORMS)
@pytest.mark.parametrize("dtype", [np.float32, ao.bfloat16])
def test_results_and_gradients_are_jax_arrays(case, dtype):
    arrays = case.arrays(dtype)
    assert_is_jax(case(*map(jnp.asarray, arrays)), case(*arrays))
    for gradient in jax.tree.leaves(case.backward(1.0, *map(jnp.asarray, arrays))):
        assert isinstance(gradient, jax.Array) or gradient.dtype == np.float64  # of a Python number


@pytest.mark.parametrize("has_64_bits", [False, True])
def test_the_dtype_is_that_of_a_traced_call(has_64_bits):
    with jax.enable_x64(has_64_bits):
        halves, whole = jnp.full(3, -1, ao.bfloat16), jnp.arange(3, dtype=np.int32)
        for function, arrays in [
            (ao.kl_div, (halves, jnp.asarray(0.3))),
            (ao.ndtr, (whole,)),
            (lambda x: ao.kl_div(x, np.full(3, 0.3)), (halves,)),
            (lambda x: ao.one_hot(x, 3, 5), (whole,)),
        ]:
            assert_is_jax(function(*arrays), np.asarray(jax.jit(function)(*arrays)))


@pytest.mark.parametrize("mode", [jax.disable_jit, lambda: jax.debug_nans(True)])
def test_a_jitted_function_also_runs_when_it_is_not_traced(mode):
    function = jax.jit(lambda p: ao.ndtri(p).at[0].set(0))
    with mode():
        assert function(jnp.array([0.25, 0.5])).tolist() == [0, 0]
    with jax.debug_nans(True), pytest.raises(FloatingPointError):
        function(jnp.array([0.25, 2]))


def test_arrays_with_values_give_values_even_inside_a_jitted_function():
    p = jnp.array(0.5)
    assert jax.jit(lambda x: x + float(ao.ndtri(p)))(1.0) == 1


def test_what_jax_cannot_hold_stays_in_numpy():
    p, out = jnp.array([0.25]), np.empty(1)
    assert_identical(ao.ndtri(p, dtype=np.float64), ao.ndtri([0.25]))
    assert ao.ndtri(p, out=out) is out
    assert type(ao.backward(ao.kl_div, 1, p, np.ones(1))["target"]) is np.ndarray
    assert type(ao.compare_logits(p, p).kl) is np.ndarray
    assert ao.testing.check(ao.ndtri, ao.ndtri(p), p).passed


def test_an_array_that_changes_before_the_backward_pass():
    x, teacher = jnp.zeros(2**10), np.arange(2.0**10, dtype=np.float32)
    expected = jax.grad(ao.kl_div_with_logits)(x, teacher.copy())
    _, pull_back = jax.vjp(lambda x: ao.kl_div_with_logits(x, teacher), x)
    teacher[:] = 0
    assert_is_jax(pull_back(np.float32(1))[0], np.asarray(expected))


@pytest.mark.parametrize("dtype", [np.float32, ao.bfloat16])
def test_inputs_are_not_copied(dtype):
    x = jnp.asarray(np.ones(2**21, dtype))
    ao.kl_div(x[:1], x[:1])
    assert bytes_allocated(lambda: ao.kl_div(x, x)) < x.nbytes / 8


def test_an_array_on_another_device_is_refused(monkeypatch):
    class Accelerator:
        platform = "gpu"

        def __str__(self):
            return "cuda:0"

    p = jnp.asarray([0.5])
    monkeypatch.setattr(type(p), "devices", lambda self: {Accelerator()})
    with pytest.raises(TypeError, match="p must be on the CPU; got an array on device 'cuda:0'"):
        ao.ndtri(p)
