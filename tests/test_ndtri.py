"""`ndtri`: its special values, its symmetry and its agreement with SciPy."""

import ml_dtypes
import numpy as np
import pytest

from ascend_ops import ndtri
from ascend_ops.testing import assert_within_ulp
from tests import references
from tests.arrays import each_float, each_working, from_bits, uniform
from tests.checks import NDTRI_MAX_ULP, assert_same_bits

pytestmark = pytest.mark.usefixtures("isa")


def whole_range(dtype, count=3000):
    """Uniform values, then values spread over every binade down to the smallest subnormal."""
    one = int(np.array(1, dtype).view(f"i{np.dtype(dtype).itemsize}"))
    spread = from_bits(np.random.default_rng(0).integers(1, one, count), dtype)
    return np.concatenate([uniform(count, dtype), spread, from_bits([1, 2, 3, one - 1], dtype)])


@each_float
def test_agrees_with_scipy(dtype):
    p = whole_range(dtype)
    result = ndtri(p)
    assert result.dtype == dtype
    # In float64 SciPy has up to 5 ULP of its own; tests/accuracy holds us to 3 from mpmath.
    scipy_ulp = 5 if dtype is np.float64 else 0
    assert_within_ulp(result, references.ndtri(p), NDTRI_MAX_ULP[p.dtype.name] + scipy_ulp)


@each_float
def test_ends_and_middle(dtype):
    p = np.array([0, -0.0, 1, 0.5], dtype)
    assert_same_bits(ndtri(p), np.array([-np.inf, -np.inf, np.inf, 0.0], dtype))


@each_float
def test_nan_and_values_outside_the_unit_interval_give_nan(dtype):
    info = ml_dtypes.finfo(dtype)
    outside = [-info.smallest_subnormal, 1 + info.eps, -0.5, -1, 2, info.max, info.min]
    p = np.array([*outside, np.inf, -np.inf, np.nan, -np.nan]).astype(dtype)
    assert np.isnan(ndtri(p)).all()


@each_float
def test_is_odd_about_one_half(dtype):
    upper = (1 - references.widen(whole_range(dtype))).astype(float).astype(dtype)
    near_one = (1 - np.logspace(-17, -1, 3000)).astype(dtype)
    p = np.concatenate([upper[upper > 0.5], near_one])
    assert_same_bits(ndtri((1 - p).astype(dtype)), -ndtri(p))


@each_float
@pytest.mark.parametrize("intruder", [0, 1, np.nan, -1, 1e-7, 1e-40])
def test_a_tail_or_special_value_leaves_its_neighbours_alone(dtype, intruder):
    p = uniform(70, dtype)
    diagonal = np.eye(70, dtype=bool)
    expected = np.where(diagonal, ndtri(dtype(intruder)), ndtri(p))
    assert_same_bits(ndtri(np.where(diagonal, dtype(intruder), p)), expected)


@each_working
def test_a_value_does_not_depend_on_the_branches_its_neighbours_take(dtype):
    p = np.sort(whole_range(dtype))
    order = np.random.default_rng(0).permutation(p.size)
    assert_same_bits(ndtri(p[order]), ndtri(p)[order])


@pytest.mark.parametrize("p", [1 - 1e-9, np.float64(1 - 1e-9), [1 - 1e-9, 1e-300]], ids=repr)
def test_dtype_narrows_the_result_and_not_the_input(p):
    assert_within_ulp(ndtri(p, dtype=np.float32), references.ndtri(p), 0.5)


@each_float
def test_a_masked_array_keeps_its_mask(dtype):
    p = np.ma.array(uniform((2, 3), dtype), mask=[[0, 1, 0], [1, 0, 0]])
    result = ndtri(p)
    assert isinstance(result, np.ma.MaskedArray)
    np.testing.assert_array_equal(result.mask, p.mask)
    assert_same_bits(result.compressed(), ndtri(p.compressed()))
    result[0, 0] = np.ma.masked
    assert not p.mask[0, 0]
