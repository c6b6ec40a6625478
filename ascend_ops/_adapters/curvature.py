"""The second derivatives of the normal distribution's functions, for PyTorch and JAX alike.

Each is built from the function's own gradient kernel, so a framework can differentiate it again.
That kernel also does every multiplication by a slope, because it takes 0 * inf as 0.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

from .._core.description import Operator

_ANY_QUANTILE = 100  # No probability has a quantile this far from 0, and the density there is 0.
_FAR = 6
_TERMS_OF_THE_FRACTION = 16


class Function(NamedTuple):
    """One of the functions, on the arrays of a framework."""

    library: Any  # `torch` or `jax.numpy`
    operator: Operator
    times_slope: Callable[[Any, Any], Any]  # (x, factor) gives factor * the slope at x

    def slope(self, x: Any) -> Any:
        return self.times_slope(x, self.library.ones_like(x))


def _ndtr(f: Function, x: Any, factor: Any) -> Any:
    return f.times_slope(x, -factor * x.clip(-_ANY_QUANTILE, _ANY_QUANTILE))


def _ndtri(f: Function, p: Any, factor: Any) -> Any:
    x = f.operator.function(p).clip(-_ANY_QUANTILE, _ANY_QUANTILE)
    return f.times_slope(p, f.times_slope(p, factor) * x)


def _log_ndtr(f: Function, x: Any, factor: Any) -> Any:
    x = x.clip(-1e9, _ANY_QUANTILE)  # Below -1e9 the second derivative rounds to -1.
    return f.times_slope(x, -factor * _excess(f, x, f.slope(x)))


def _ndtri_exp(f: Function, log_p: Any, factor: Any) -> Any:
    x = f.operator.function(log_p).clip(max=_ANY_QUANTILE)
    excess = _excess(f, x, 1 / f.slope(log_p))
    return f.times_slope(log_p, f.times_slope(log_p, factor) * excess)


def _excess(f: Function, x: Any, slope_of_log_ndtr: Any) -> Any:
    """Return x + log_ndtr's slope, by a continued fraction far below 0, where the two cancel."""
    distance, fraction = (-x).clip(min=_FAR), 0
    for numerator in range(_TERMS_OF_THE_FRACTION, 0, -1):
        fraction = numerator / (distance + fraction)
    return f.library.where(x < -_FAR, fraction, x + slope_of_log_ndtr)


# Each function's formula, and a point inside its domain.
_FORMULAS = {
    "ndtr": (_ndtr, 0),
    "log_ndtr": (_log_ndtr, 0),
    "ndtri": (_ndtri, 0.5),
    "ndtri_exp": (_ndtri_exp, -1),
}


def has_curvature(operator: Operator) -> bool:
    return operator.name in _FORMULAS


def times_curvature(f: Function, x: Any, upstream: Any, direction: Any) -> Any:
    """Return the gradient's derivative along `direction`. All are float32, or all float64."""
    formula, inside = _FORMULAS[f.operator.name]
    # As for the gradient, an upstream gradient of 0 gives 0 whatever the input holds.
    is_dropped = (upstream == 0) & ~f.library.isfinite(f.slope(x))
    return formula(f, f.library.where(is_dropped, inside, x), upstream * direction)
