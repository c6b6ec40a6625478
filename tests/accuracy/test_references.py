"""The references against each other, so that a fault in one cannot hide one in the library."""

import mpmath
import numpy as np
import pytest
import scipy.special

from ascend_ops.testing import assert_within_ulp
from tests.support import references
from tests.support.arrays import INTEGERS, kl_inputs, normal
from tests.support.checks import assert_same_bits
from tests.support.exact_normal import exact


@pytest.mark.parametrize("dtype", [np.float16, np.float32])
def test_rounding_agrees_with_numpy(dtype):
    values = np.ldexp(normal(6000), np.arange(6000) % 300 - 160)
    with np.errstate(over="ignore"):
        assert_same_bits(references.round_to(values, dtype), values.astype(dtype))


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
@pytest.mark.parametrize("other", [np.bool, *INTEGERS, np.float16, np.float32])
def test_promotion_agrees_with_numpy(dtype, other):
    assert references.promote(dtype(1), other(1), 1.0) == np.result_type(dtype, other)


def test_exact_ndtri_agrees_with_the_inverse_error_function():
    p = [1e-20, 0.01, 0.5 - 2**-54, 0.9, 1 - 2**-53]
    with mpmath.workprec(200):
        digits = [str(mpmath.sqrt(2) * mpmath.erfinv(2 * mpmath.mpf(v) - 1)) for v in p]
    assert_within_ulp(exact("ndtri", p), np.array(digits).astype(np.longdouble), 1)


def test_exact_ndtri_exp_is_inverted_by_mpmath():
    references.skip_unless_long_double_is_wider_than(np.float64)
    log_p = [-1e15, -3e5, -5, -np.log(2), -1e-300]
    with mpmath.workprec(1200):
        roots = [mpmath.mpf(str(x)) for x in exact("ndtri_exp", log_p)]
        found = [str(mpmath.log(mpmath.ncdf(x))) for x in roots]
    np.testing.assert_allclose(np.array(found).astype(float), log_p, rtol=2e-16)
    assert float(roots[3]) == pytest.approx(
        2.3190468138462996e-17 * np.sqrt(np.pi / 2), rel=1e-15, abs=0
    )


@pytest.mark.parametrize("log_target", [False, True])
def test_long_double_kl_terms_are_far_inside_the_float64_bound(log_target):
    references.skip_unless_long_double_is_wider_than(np.float64)
    x, target = kl_inputs(200, np.float64, log_target)
    terms, bound = references.kl_terms(x, target, log_target, np.float64)
    assert_within_ulp(terms, references.kl_terms_exact(x, target, log_target), 0, atol=bound / 100)


def test_kl_rows_agree_with_mpmath_and_scipy():
    references.skip_unless_long_double_is_wider_than(np.float64)
    logits, target = normal((7, 5), seed=1), normal((7, 5), seed=2)
    target[2] = -np.inf
    exact = references.kl_rows_exact(logits, target, 0, 2.0)
    assert_within_ulp(references.kl_rows(logits, target, 0, 2.0), exact, 0, atol=1e-18)
    q, p = (scipy.special.softmax(rows / 2, 0) for rows in (logits, target))
    assert_within_ulp(scipy.special.rel_entr(p, q).sum(0), exact, 0, atol=1e-15)
