"""The normal distribution's functions in mpmath."""

import mpmath
import numpy as np
import scipy.special
from mpmath import mpf

from tests.support.cache import once_a_run
from tests.support.references import to_long_double, widen

_FAR = 10**6  # Beyond this, two terms of the tail's series are good to 1e-23.


def _ndtr(x):
    return mpmath.ncdf(x) if abs(x) < _FAR else mpf(x > 0)


def _log_ndtr(x):
    if x < -_FAR:
        return -x * x / 2 + mpmath.log(_mills_ratio(x) / mpmath.sqrt(2 * mpmath.pi))
    return mpmath.log1p(-_ndtr(-x)) if x > 0 else mpmath.log(_ndtr(x))


def _density(x):
    return mpmath.npdf(x) if abs(x) < _FAR else mpf(0)


def _mills_ratio(x):
    """ndtr over the density."""
    return (1 - x**-2) / -x if x < -_FAR else _ndtr(x) / _density(x) if x < _FAR else mpmath.inf


def _ndtri_exp(log_p):
    """SciPy's answer is only the start of Newton's method."""
    start = scipy.special.ndtri_exp(float(log_p)) if log_p > -1e30 else -mpmath.sqrt(-2 * log_p)
    x = mpf(start)
    for _ in range(2 if mpmath.isfinite(x) else 0):
        x -= (_log_ndtr(x) - log_p) * _mills_ratio(x)
    return x


def _ndtri(p):
    x = mpf(scipy.special.ndtri(float(p)))
    return x - (_ndtr(x) - p) / _density(x) if mpmath.isfinite(x) else x


_VALUES = {"ndtri": _ndtri, "ndtr": _ndtr, "log_ndtr": _log_ndtr, "ndtri_exp": _ndtri_exp}
_SLOPES = {
    "ndtri": lambda p: 1 / _density(_ndtri(p)),
    "ndtr": _density,
    "log_ndtr": lambda x: 1 / _mills_ratio(x),
    "ndtri_exp": lambda log_p: _mills_ratio(_ndtri_exp(log_p)),
}


def _curvature_of_log_ndtr(x):
    slope = _density(x) / _ndtr(x)
    return -slope * (x + slope)


def _curvature_of_ndtri_exp(log_p):
    x = _ndtri_exp(log_p)
    return -_curvature_of_log_ndtr(x) * _mills_ratio(x) ** 3


_CURVATURES = {
    "ndtri": lambda p: _ndtri(p) / _density(_ndtri(p)) ** 2,
    "ndtr": lambda x: -x * _density(x),
    "log_ndtr": _curvature_of_log_ndtr,
    "ndtri_exp": _curvature_of_ndtri_exp,
}


def _of_each(function, values):
    values = widen(values, np.float64)
    with mpmath.workprec(140):
        results = [
            np.nan if value != value else to_long_double(function(mpf(value)))
            for value in values.ravel().tolist()
        ]
    return np.array(results, np.longdouble).reshape(values.shape)


@once_a_run
def exact(name, values):
    return _of_each(_VALUES[name], values)


@once_a_run
def exact_slopes(name, values):
    """For values strictly inside the function's domain."""
    return _of_each(_SLOPES[name], values)


@once_a_run
def exact_curvatures(name, values):
    """For values strictly inside the domain, whose quantiles are at most a million in size."""
    return _of_each(_CURVATURES[name], values)
