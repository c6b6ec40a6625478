"""`ndtri` meets its bounds: exhaustively in half precision, on samples in the wider dtypes."""

import functools

import numpy as np
import pytest

from ascend_ops import ndtri
from ascend_ops.testing import assert_within_ulp
from tests import references
from tests.accuracy import hard_probabilities, results
from tests.arrays import each_half, each_working, from_bits, neighbours, to_bits
from tests.checks import NDTRI_MAX_ULP, assert_same_bits

pytestmark = pytest.mark.usefixtures("isa")


@each_half
def test_every_half_value_is_correctly_rounded(dtype):
    p = from_bits(np.arange(2**16), dtype)
    expected = references.round_to(references.ndtri(p), dtype)
    assert_same_bits(ndtri(p), expected)
    assert_same_bits(ndtri(p[::-1]), expected[::-1])
    assert_same_bits(np.concatenate([ndtri(few) for few in p.reshape(-1, 4)]), expected)


def test_float32_at_a_stride_and_at_branch_points():
    strided = from_bits(np.arange(0, to_bits(np.float32(1)), 1021), np.float32)
    for p in (strided, hard_probabilities.branch_points(np.float32, 2000)):
        assert_within_ulp(ndtri(p), references.ndtri(p), NDTRI_MAX_ULP["float32"])


@functools.cache
def float64_samples():
    p = hard_probabilities.samples(700)
    return p, references.ndtri_exact(p)


def test_float64_against_mpmath():
    p, exact = float64_samples()
    assert_within_ulp(ndtri(p), exact, NDTRI_MAX_ULP["float64"])


@each_working
def test_around_the_worst_inputs_found_for_any_library(dtype):
    name = np.dtype(dtype).name
    worst = [record["inputs"]["p"] for record in results.load()[f"ndtri-{name}"].values()]
    p = neighbours(worst, 20, dtype)
    assert_within_ulp(ndtri(p), references.ndtri_exact(p), NDTRI_MAX_ULP[name])
