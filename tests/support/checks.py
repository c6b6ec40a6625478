"""Assertions that hold a result to its reference: shape, dtype and the documented bound."""

import numpy as np

import ascend_ops
from ascend_ops.testing import assert_within_ulp
from tests.support import references


def assert_same_bits(actual, expected):
    """Equal in shape, type, value and the sign of zero; byte order and NaN payloads may differ."""
    actual, expected = (
        np.asarray(a, a.dtype.newbyteorder("=")) for a in map(np.asarray, (actual, expected))
    )
    assert (actual.shape, actual.dtype) == (expected.shape, expected.dtype)
    if actual.tobytes() != expected.tobytes():
        if actual.dtype.kind not in "biu":
            actual, expected = (references.widen(a, np.float64) for a in (actual, expected))
        np.testing.assert_array_equal(actual, expected)
        zero = expected == 0
        np.testing.assert_array_equal(np.signbit(actual[zero]), np.signbit(expected[zero]))


def assert_identical(actual, expected):
    assert type(actual) is type(expected)
    assert_same_bits(actual, expected)


def assert_within_bound(actual, expected, bound):
    """Within the bound before the one rounding to the result's dtype."""
    references.skip_unless_long_double_is_wider_than(np.asarray(actual).dtype)
    assert_within_ulp(actual, expected, 0.5, atol=bound)


def check_kl_div(x, target, reduction="mean", log_target=False, *, dtype=None, **options):
    """Call `kl_div`, check the result and return it."""
    result = ascend_ops.kl_div(x, target, reduction, log_target, dtype=dtype, **options)
    promoted = references.promote(x, target)
    assert result.dtype == (dtype or promoted)
    working = references.working_precision(promoted, result.dtype)
    terms = references.kl_terms(x, target, log_target, working)
    assert_within_bound(result, *references.reduce(*terms, reduction, working, **options))
    return result


def check_kl_div_with_logits(
    logits, target_logits, reduction="none", *, exact=False, where=None, dtype=None, **options
):
    """Call `kl_div_with_logits`, check the result and return it; `exact` asks for mpmath."""
    result = ascend_ops.kl_div_with_logits(
        logits, target_logits, reduction, where=where, dtype=dtype, **options
    )
    promoted = references.promote(logits, target_logits)
    assert result.dtype == (dtype or references.working_precision(promoted))
    working = references.working_precision(promoted, result.dtype)
    options["temperature"] = working(options.get("temperature", 1))
    reference = references.kl_rows_exact if exact else references.kl_rows
    rows = np.asarray(reference(logits, target_logits, **options))
    bounds = references.kl_rows_bound(rows, working)
    assert_within_bound(result, *references.reduce(rows, bounds, reduction, working, where=where))
    assert not np.any(references.widen(result) < 0)
    return result
