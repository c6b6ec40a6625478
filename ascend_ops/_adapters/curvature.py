"""The second derivatives of the normal distribution's functions, for PyTorch and JAX alike.

Each is built from the function's own gradient kernel, so a framework can differentiate it again.
A factor that may be infinite is always applied by that kernel, which turns 0 times it into 0.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

_ANY_QUANTILE = 100  # No finite quantile is higher, and the density is 0 from here on.
_FAR = 6
_TERMS_OF_THE_FRACTION = 16


class Function(NamedTuple):
    """One of the functions, on the arrays of a framework."""

    library: Any  # `torch` or `jax.numpy`
    value: Callable[[Any], Any]
    times_slope: Callable[[Any, Any], Any]  # of x and a factor

    def slope(self, x: Any) -> Any:
        return self.times_slope(x, self.library.ones_like(x))


def _ndtr(f: Function, x: Any, factor: Any) -> Any:
    return f.times_slope(x, -factor * x.clip(-_ANY_QUANTILE, _ANY_QUANTILE))


def _ndtri(f: Function, p: Any, factor: Any) -> Any:
    x = f.value(p).clip(-_ANY_QUANTILE, _ANY_QUANTILE)
    return f.times_slope(p, f.times_slope(p, factor) * x)


def _log_ndtr(f: Function, x: Any, factor: Any) -> Any:
    x = x.clip(-1e9, _ANY_QUANTILE)  # Below that, the result is -1 to every digit.
    return f.times_slope(x, -factor * _excess(f, x, f.slope(x)))


def _ndtri_exp(f: Function, log_p: Any, factor: Any) -> Any:
    x = f.value(log_p).clip(max=_ANY_QUANTILE)
    excess = _excess(f, x, 1 / f.slope(log_p))
    return f.times_slope(log_p, f.times_slope(log_p, factor) * excess)


def _excess(f: Function, x: Any, slope_of_log_ndtr: Any) -> Any:
    """Add x to log_ndtr's slope. Far below 0 they cancel, and a continued fraction takes over."""
    distance, fraction = (-x).clip(min=_FAR), 0
    for numerator in range(_TERMS_OF_THE_FRACTION, 0, -1):
        fraction = numerator / (distance + fraction)
    return f.library.where(x < -_FAR, fraction, x + slope_of_log_ndtr)


# Each gives a factor times the second derivative. Both arguments are float32, or both float64.
TIMES_CURVATURE = {"ndtr": _ndtr, "ndtri": _ndtri, "log_ndtr": _log_ndtr, "ndtri_exp": _ndtri_exp}
