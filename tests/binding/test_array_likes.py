"""Objects with no adapter of their own, and what importing the package loads."""

import array
import collections
import subprocess
import sys
import types

import numpy as np
import pytest

import ascend_ops as ao
from tests.support.catalogue import FORMS, each_case
from tests.support.checks import assert_identical


class Wrapped:
    def __init__(self, values):
        self.values = values

    def __array__(self, dtype=None, copy=None):
        return self.values


@each_case(FORMS)
@pytest.mark.parametrize("wrap", [Wrapped, memoryview])
def test_array_likes_read_as_their_arrays(case, wrap):
    assert_identical(case.through(wrap), case.through(np.asarray))


@each_case(FORMS)
@pytest.mark.parametrize("nest", [list, tuple])
def test_lists_and_tuples_read_as_their_arrays(case, nest):
    def listed(array):
        return nest(array.tolist()) if array.ndim else array

    assert_identical(case.through(listed, np.float64), case.through(np.asarray, np.float64))


def test_standard_containers():
    quartiles = [0.25, 0.75]
    assert_identical(ao.ndtri(array.array("f", quartiles)), ao.ndtri(np.float32(quartiles)))
    assert_identical(ao.ndtri(collections.deque(quartiles)), ao.ndtri(quartiles))
    assert_identical(ao.one_hot(range(3)), np.eye(3, dtype=np.float32))
    inputs = collections.deque([np.float32([1, 2]), Wrapped(np.float32([3, 4]))])
    assert_identical(ao.eltwise(inputs, coeff=range(2, 4)), np.float32([11, 16]))
    assert_identical(ao.eltwise(inputs, coeff=range(0)), np.float32([4, 6]))


@pytest.mark.parametrize("inputs", [iter([1.0]), {1.0}, {"a": 1.0}, {"a": 1.0}.values()])
def test_inputs_must_be_a_sequence(inputs):
    with pytest.raises(TypeError, match=f"inputs must be a sequence.*{type(inputs).__name__}"):
        ao.eltwise(inputs)


def test_an_object_that_is_no_array_is_named():
    with pytest.raises(TypeError, match=r"inputs\[1\] must be an array or a number; got object"):
        ao.eltwise([1.0, object()])
    with pytest.raises(TypeError, match="temperature must be a real number; got object"):
        ao.kl_div_with_logits([1.0], [1.0], temperature=object())


@pytest.mark.parametrize("wrap", [Wrapped, memoryview, np.ma.MaskedArray])
def test_out_is_never_converted(wrap):
    out = np.ones(1)
    with pytest.raises(TypeError, match="out must be a NumPy array without a mask"):
        ao.ndtri([0.5], out=wrap(out))
    assert out[0] == 1


def test_a_dtype_that_only_looks_like_pytorchs_is_refused():
    with pytest.raises(TypeError, match="is_floating_point"):
        ao.ndtri(0.5, dtype=types.SimpleNamespace(is_floating_point=True))


def test_numpy_calls_load_no_adapter_and_no_optional_library():
    script = "import sys, ascend_ops; ascend_ops.ndtri([0.5]); print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", script], text=True).split())
    assert "ascend_ops" in loaded
    assert not loaded & {
        "ascend_ops._adapters.dispatch",
        "torch",
        "dask",
        "jax",
        "pandas",
        "xarray",
    }
