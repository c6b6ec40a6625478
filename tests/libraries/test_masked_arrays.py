"""A masked array is never read as if it had no mask."""

import collections

import numpy as np
import pytest

import ascend_ops as ao
from tests.calls import UNARY

from .calls import MASK, PROBABILITIES, assert_identical, for_each_call


@pytest.mark.parametrize("dtype", [np.float16, np.float64, ao.bfloat16])
def test_ndtri_keeps_a_copy_of_the_mask(dtype):
    p = np.ma.MaskedArray(PROBABILITIES.astype(dtype), MASK)
    result = ao.ndtri(p)
    assert_identical(result.data, ao.ndtri(p.data))
    assert_identical(result.mask, MASK)
    assert not np.shares_memory(result.mask, p.mask)


def test_ndtri_of_masked_scalars():
    assert ao.ndtri(np.ma.masked) is np.ma.masked
    assert_identical(ao.ndtri(np.ma.MaskedArray(0.25)), ao.ndtri(0.25))


def test_ndtri_refuses_to_lose_the_mask_in_out():
    with pytest.raises(TypeError, match="out must be None when p is a masked array"):
        ao.ndtri(np.ma.MaskedArray([0.5], [True]), out=np.empty(1))


@for_each_call(np.float32, skip=UNARY)
def test_other_operators_refuse(call):
    with pytest.raises(TypeError, match="is a masked array"):
        call(np.ma.MaskedArray)


def test_a_mask_is_found_wherever_it_is():
    masked = np.ma.MaskedArray([1], [True])

    class Variable:  # As netCDF4's does, it reads as a masked array.
        def __array__(self, dtype=None, copy=None):
            return masked

    for call in [
        lambda: ao.kl_div([0.0], [1.0], where=masked),
        lambda: ao.kl_div([0.0], Variable()),
        lambda: ao.kl_div([0.0], collections.deque([masked])),
        lambda: ao.eltwise([1.0], coeff=masked),
        lambda: ao.one_hot([0], 2, on_value=masked),
    ]:
        with pytest.raises(TypeError, match="masked"):
            call()
