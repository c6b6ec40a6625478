"""The limits of CANN's standards, on each side."""

import ml_dtypes
import numpy as np
import pytest

import ascend_ops as ao
from ascend_ops.testing import check


def verdicts(dtype, changes, size=1000):
    """Judge a copy of ones, in which each index of `changes` has a (right, actual) pair."""
    right, actual = np.ones((2, size))
    for index, pair in changes.items():
        right[index], actual[index] = pair
    return check(ao.eltwise, actual.astype(dtype), [right.astype(np.float32)]).verdicts


@pytest.mark.parametrize(
    ("dtype", "right", "passes", "fails"),
    [
        # Where 32 ULPs are the greater, and then where the constant is.
        (np.float32, 2**20, 2**20 + 32 / 8, 2**20 + 33 / 8),
        (np.float16, 1024, 1024 + 32, 1024 + 33),
        (np.float16, -65504, -65504 + 32 * 32, -65504 + 33 * 32),
        (ao.bfloat16, 128, 128 + 32, 128 + 33),
        (np.float64, 2**50, 2**50 + 32 / 4, 2**50 + 33 / 4),
        (np.float32, 1, 1.0099, 1.0101),
        (np.float16, 1, 1.099, 1.101),
        (ao.bfloat16, 1, 2, 2.02),
        (ml_dtypes.float8_e4m3fn, 0, 1, 1.125),
        (ml_dtypes.float8_e5m2, 0, 0.09375, 0.109375),
    ],
)
def test_mixed_caps_the_largest_error(dtype, right, passes, fails):
    assert verdicts(dtype, {7: (right, passes)})["mixed"]
    assert not verdicts(dtype, {7: (right, fails)})["mixed"]


@pytest.mark.parametrize(("large", "small"), [(0, -1), (-1, 0)])
@pytest.mark.parametrize("size", [1000, 300_000])
def test_mixed_takes_its_ulp_where_the_error_is_largest(large, small, size):
    off_by_two = {large: (2**20, 2**20 + 2)}
    assert verdicts(np.float32, off_by_two | {small: (1, 2)}, size)["mixed"]
    assert not verdicts(np.float32, off_by_two | {small: (1, 4)}, size)["mixed"]
    assert not verdicts(np.float32, off_by_two | {small: (2**30, np.inf)}, size)["mixed"]


@pytest.mark.parametrize(
    ("dtype", "within", "outside", "share"),
    [(ml_dtypes.float8_e4m3fn, 1.25, 1.375, 250), (ml_dtypes.float8_e5m2, 1.5, 1.75, 500)],
)
def test_close_is_wider_in_float8(dtype, within, outside, share):
    assert verdicts(dtype, dict.fromkeys(range(1000), (1, within)))["close"]
    assert verdicts(dtype, dict.fromkeys(range(share), (1, outside)))["close"]
    assert not verdicts(dtype, dict.fromkeys(range(share + 1), (1, outside)))["close"]
