"""JAX arrays are read in place and give NumPy arrays."""

import numpy as np
import pytest

import ascend_ops as ao
from tests.support.catalogue import FORMS, each_case
from tests.support.checks import assert_identical
from tests.support.memory import bytes_allocated


@pytest.fixture
def jnp():
    return pytest.importorskip("jax.numpy")


@each_case(FORMS)
@pytest.mark.parametrize("dtype", [np.float32, ao.bfloat16])
def test_results_are_numpy_arrays(jnp, case, dtype):
    assert_identical(case.through(jnp.asarray, dtype), case.through(np.asarray, dtype))


@pytest.mark.parametrize("dtype", [np.float32, ao.bfloat16])
def test_inputs_are_not_copied(jnp, dtype):
    x = jnp.asarray(np.ones(2**21, dtype))
    ao.kl_div(x[:1], x[:1])
    assert bytes_allocated(lambda: ao.kl_div(x, x)) < x.nbytes / 8


def test_an_array_on_another_device_is_refused(jnp, monkeypatch):
    class Accelerator:
        platform = "gpu"

        def __str__(self):
            return "cuda:0"

    p = jnp.asarray([0.5])
    monkeypatch.setattr(type(p), "devices", lambda self: {Accelerator()})
    with pytest.raises(TypeError, match="p must be on the CPU; got an array on device 'cuda:0'"):
        ao.ndtri(p)
