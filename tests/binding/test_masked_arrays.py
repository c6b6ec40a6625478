"""A masked array is never read as if it had no mask."""

import collections

import numpy as np
import pytest

import ascend_ops as ao
from tests.support.arrays import coin_flips, each_float
from tests.support.catalogue import FORMS, each_case, is_unary
from tests.support.checks import assert_identical


@each_case(FORMS, is_unary)
@each_float
def test_a_unary_function_keeps_a_copy_of_the_mask(case, dtype):
    (values,) = case.arrays(dtype)
    masked = np.ma.MaskedArray(values, coin_flips(values.shape))
    result = case(masked)
    assert_identical(result.data, case(values))
    assert_identical(result.mask, masked.mask)
    assert not np.shares_memory(result.mask, masked.mask)


def test_ndtri_of_masked_scalars():
    assert ao.ndtri(np.ma.masked) is np.ma.masked
    assert_identical(ao.ndtri(np.ma.MaskedArray(0.25)), ao.ndtri(0.25))


def test_ndtri_refuses_to_lose_the_mask_in_out():
    with pytest.raises(TypeError, match=r"p is a masked array, which only .* with no out"):
        ao.ndtri(np.ma.MaskedArray([0.5], [True]), out=np.empty(1))


@each_case(FORMS, lambda case: not is_unary(case))
def test_other_operators_refuse(case):
    with pytest.raises(TypeError, match="is a masked array"):
        case.through(np.ma.MaskedArray)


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
