"""The normal distribution's functions: special values, symmetry, and independence of neighbours."""

import ml_dtypes
import numpy as np
import pytest

import ascend_ops as ao
from ascend_ops import log_ndtr, ndtr, ndtri, ndtri_exp
from ascend_ops.testing import assert_within_ulp
from tests.accuracy import hard_values
from tests.support import exact_normal, references
from tests.support.arrays import each_float, each_working, from_bits, uniform
from tests.support.catalogue import UNARY
from tests.support.checks import assert_same_bits

pytestmark = pytest.mark.usefixtures("isa")
each_function = pytest.mark.parametrize("name", UNARY)
INF = np.inf


@each_float
@pytest.mark.parametrize(
    ("function", "inputs", "expected"),
    [
        (ndtri, [0, -0.0, 1, 0.5], [-INF, -INF, INF, 0.0]),
        (ndtr, [-INF, -1000, 0, -0.0, 1000, INF], [0, 0, 0.5, 0.5, 1, 1]),
        (log_ndtr, [-INF, 0, 1000, INF], [-INF, -np.log(2), -0.0, -0.0]),
        (ndtri_exp, [-INF, 0, -0.0], [-INF, INF, INF]),
    ],
)
def test_ends_and_middle(function, inputs, expected, dtype):
    assert_same_bits(function(np.array(inputs, dtype)), np.array(expected, dtype))


@each_float
def test_nan_and_values_outside_the_domain_give_nan(dtype):
    info = ml_dtypes.finfo(dtype)
    tiny, nans = float(info.smallest_subnormal), [np.nan, -np.nan]
    for function, outside in [
        (ndtri, [-tiny, 1 + float(info.eps), -0.5, -1, 2, info.max, info.min, INF, -INF]),
        (ndtri_exp, [tiny, 1e-3, 1, info.max, INF]),
        (ndtr, []),
        (log_ndtr, []),
    ]:
        x = np.array(outside + nans).astype(dtype)
        assert np.isnan(function(x)).all()
        assert np.isnan(*ao.backward(function, 1, x).values()).all()


@each_working
def test_slopes_at_the_ends(dtype):
    for function, inputs, slopes in [
        (ndtri, [0, 1], [INF, INF]),
        (ndtr, [-INF, INF], [0, 0]),
        (log_ndtr, [-INF, INF], [INF, 0]),
        (ndtri_exp, [-INF, 0], [0, INF]),
    ]:
        for upstream in np.finfo(dtype).smallest_subnormal, 1, np.finfo(dtype).max:
            (found,) = ao.backward(function, dtype(upstream), dtype(inputs)).values()
            assert_same_bits(found, dtype(slopes))


@each_float
def test_ndtri_is_odd_about_one_half(dtype):
    one = int(np.array(1, dtype).view(f"i{np.dtype(dtype).itemsize}"))
    spread = from_bits(np.random.default_rng(0).integers(1, one, 3000), dtype)
    upper = 1 - references.widen(
        np.r_[uniform(3000), spread.astype(float), np.logspace(-17, -1, 3000)]
    )
    p = upper.astype(float).astype(dtype)
    p = p[p > 0.5]
    assert_same_bits(ndtri((1 - p).astype(dtype)), -ndtri(p))


@each_function
@each_float
@pytest.mark.parametrize("intruder", [0, 1, np.nan, -1, 1e-7, 1e-40, -1e-7, -50, -6e4])
def test_a_tail_or_special_value_leaves_its_neighbours_alone(name, dtype, intruder):
    function = getattr(ao, name)
    x = (uniform(70) - (name == "ndtri_exp")).astype(dtype)
    diagonal = np.eye(70, dtype=bool)
    expected = np.where(diagonal, function(dtype(intruder)), function(x))
    assert_same_bits(function(np.where(diagonal, dtype(intruder), x)), expected)


@each_function
@each_working
def test_a_value_does_not_depend_on_the_branches_its_neighbours_take(name, dtype):
    function = getattr(ao, name)
    with np.errstate(over="ignore"):
        x = np.sort(hard_values.samples(name, 1000).astype(dtype))
    order = np.random.default_rng(0).permutation(x.size)
    assert_same_bits(function(x[order]), function(x)[order])
    mixed, in_order = (ao.backward(function, 1, each).popitem()[1] for each in (x[order], x))
    assert_same_bits(mixed, in_order[order])


@pytest.mark.parametrize("p", [1 - 1e-9, np.float64(1 - 1e-9), [1 - 1e-9, 1e-300]], ids=repr)
def test_dtype_narrows_the_result_and_not_the_input(p):
    assert_within_ulp(ndtri(p, dtype=np.float32), exact_normal.exact("ndtri", p), 0.5)
