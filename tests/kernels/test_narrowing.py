"""Rounding to a narrower dtype is right on both sides of every boundary, and on it."""

import numpy as np
import pytest

from ascend_ops import eltwise, kl_div
from tests.support import references
from tests.support.arrays import each_half, from_bits, to_bits
from tests.support.checks import assert_same_bits

pytestmark = pytest.mark.usefixtures("isa")

# Operators that pass a value through unchanged, each by another route to the result.
IDENTITIES = {
    "vector": lambda x, dtype: eltwise([x], dtype=dtype),
    "strided": lambda x, dtype: eltwise([x], out=np.empty(2 * x.size, dtype)[::2]),
    "terms": lambda x, dtype: kl_div(-x, 1.0, "none", dtype=dtype),
    "sums": lambda x, dtype: kl_div(-x[:, None], 1.0, "sum", axis=1, dtype=dtype),
}
each_route = pytest.mark.parametrize("narrow", IDENTITIES.values(), ids=IDENTITIES)


def boundaries(bits, dtype, wide):
    """Values on and beside the tie above each of these bit patterns, and what they round to."""
    low, high = from_bits(bits, dtype), from_bits(bits + 1, dtype)
    below = references.widen(from_bits(np.maximum(bits, 1) - 1, dtype))
    gap = np.where(
        np.isinf(high),
        references.widen(low) - below,
        references.widen(high) - references.widen(low),
    )
    tie = (references.widen(low) + gap / 2).astype(wide)
    values = np.concatenate([np.nextafter(tie, wide(0)), tie, np.nextafter(tie, wide(np.inf))])
    rounded = np.concatenate([low, np.where(bits % 2, high, low), high])
    return np.concatenate([values, -values]), np.concatenate([rounded, -rounded])


def finite_patterns(dtype):
    return np.arange(to_bits(np.array(np.inf, dtype)))


@each_route
@each_half
def test_from_float32_as_numpy_and_ml_dtypes(narrow, dtype):
    values, rounded = boundaries(finite_patterns(dtype), dtype, np.float32)
    with np.errstate(over="ignore"):
        assert_same_bits(values.astype(dtype), rounded)
    assert_same_bits(narrow(values, dtype), rounded)


@each_route
@each_half
def test_from_float64_in_one_rounding(narrow, dtype):
    values, rounded = boundaries(finite_patterns(dtype), dtype, np.float64)
    assert_same_bits(references.round_to(values, dtype), rounded)
    assert_same_bits(narrow(values, dtype), rounded)


@each_route
def test_from_float64_to_float32(narrow):
    largest = 0x7F7FFFFF
    bits = np.concatenate([np.arange(0, largest, 65521), [1, 0x7FFFFF, largest - 1, largest]])
    values, rounded = boundaries(bits, np.float32, np.float64)
    assert_same_bits(narrow(values, np.float32), rounded)


@each_half
@pytest.mark.parametrize("wide", [np.float32, np.float64])
def test_extremes_and_every_kind_of_nan(dtype, wide):
    info, infinity = np.finfo(wide), int(to_bits(np.array(np.inf, wide)))
    nans = from_bits([infinity + 1, infinity + 2**15, infinity + 2**info.nmant - 1], wide)
    values = np.concatenate([np.array([0, info.smallest_subnormal, info.max, np.inf], wide), nans])
    rounded = np.array([0, 0, np.inf, np.inf, np.nan, np.nan, np.nan], dtype)
    assert_same_bits(eltwise([values], dtype=dtype), rounded)
    assert_same_bits(eltwise([-values], dtype=dtype), -rounded)
