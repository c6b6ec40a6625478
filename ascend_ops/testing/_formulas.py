"""The error allowed to each operator and gradient. docs/testing.md gives these as a table."""

from collections.abc import Callable

import numpy as np

from .._core.description import Kind, Operator
from .._core.enums import EltwiseMode
from . import _logits_formulas as logits
from . import _normal_formulas as normal
from ._floats import Array, format_of, widened
from ._formula import Formula, Sample, choice, overflows_of_sum, specials_of


def _in_roundings(count: float) -> Callable[[Sample], Array]:
    return lambda s: count * s.u * np.abs(s.exact) + s.flushed(s.upstream)


def _probability_and_log(s: Sample) -> tuple[Array, Array]:
    target = s.inputs[1]
    return (np.exp(target), target) if s.arguments["log_target"] else (target, np.log(target))


def _kl_error(s: Sample) -> Array:
    # `p log p - p x` rounds both of its halves, which may be far larger than the term.
    p, log_p = _probability_and_log(s)
    rounding: Array = s.u * (p * (4 * np.abs(log_p) + 6) + 7 * np.abs(s.exact))
    return rounding + s.flushed(p)


def _kl_plain(s: Sample) -> list[Array]:
    x, (p, log_p) = s.inputs[0], _probability_and_log(s)
    if s.arguments["log_target"]:
        return [p * (log_p - x)]
    log_p = np.where(p == 0, p, log_p)
    return [p * (log_p - x), p * log_p - p * x]


def _kl_x_error(s: Sample) -> Array:
    return 8 * s.u * np.abs(s.exact) + s.flushed(s.upstream, _probability_and_log(s)[0])


def _kl_x_plain(s: Sample) -> list[Array]:
    return [-s.upstream * _probability_and_log(s)[0]]


def _kl_target_error(s: Sample) -> Array:
    x, (p, log_p) = s.inputs[0], _probability_and_log(s)
    is_log = s.arguments["log_target"]
    scale = s.upstream * p if is_log else s.upstream
    rounding: Array = s.u * np.abs(scale) * (8 + 8 * np.abs(log_p - x) + 6 * np.abs(log_p))
    return rounding + (s.flushed(s.upstream, p, scale) if is_log else s.flushed(s.upstream))


def _kl_target_plain(s: Sample) -> list[Array]:
    x, (p, log_p) = s.inputs[0], _probability_and_log(s)
    g = s.upstream
    # The second of each pair is autograd's: it adds up the derivatives of the term's two parts.
    if s.arguments["log_target"]:
        return [g * p * (log_p - x + 1), g * (log_p - x) * p + g * p]
    return [g * (log_p - x + 1), g * log_p + g * p / p - g * x]


def _mode(s: Sample) -> EltwiseMode:
    return choice(EltwiseMode, s.arguments["mode"])


def _weighted(s: Sample) -> list[Array]:
    coeff = s.arguments["coeff"]
    if coeff is None or len(coeff) == 0:
        return s.inputs
    return [x * float(widened(weight)) for x, weight in zip(s.inputs, coeff, strict=True)]


def _extreme_products(factors: list[Array]) -> tuple[Array, Array]:
    """Return the smallest and the largest size that a partial product has, in any order."""
    smallest = largest = np.ones(())
    for size in map(np.abs, factors):
        smallest, largest = smallest * np.minimum(size, 1), largest * np.maximum(size, 1)
    return smallest, largest


def _product_error(s: Sample, factors: list[Array]) -> Array:
    lost = s.flushed(_extreme_products(factors)[0])
    return (len(factors) + 2) * s.u * np.abs(s.exact) + lost


def _product_overflows(s: Sample, factors: list[Array]) -> list[Array]:
    smallest, largest = _extreme_products(factors)
    overflows = ~(largest <= format_of(s.precision).largest)
    return [
        np.where(overflows & (s.exact != 0), s.exact * np.inf, s.exact),
        np.where(overflows & ~(smallest >= s.tiny), np.nan, s.exact),
    ]


def _eltwise_error(s: Sample) -> Array:
    if _mode(s) is EltwiseMode.PRODUCT:
        return _product_error(s, s.inputs)
    if _mode(s) is EltwiseMode.MAX:
        return s.flushed(s.exact)
    count = len(s.inputs)
    return np.asarray((count + 1) * s.u * sum(map(np.abs, _weighted(s))) + count * s.tiny)


def _eltwise_others(s: Sample) -> list[Array]:
    if _mode(s) is not EltwiseMode.SUM:
        return _product_overflows(s, s.inputs) if _mode(s) is EltwiseMode.PRODUCT else []
    terms = _weighted(s)
    gains, losses = (sum(part(x, 0) for x in terms) for part in (np.maximum, np.minimum))
    return overflows_of_sum(s.exact, np.asarray(gains), np.asarray(losses), s.precision)


def _other_factors(s: Sample) -> list[Array]:
    return [*s.inputs[: s.item], *s.inputs[s.item + 1 :], s.upstream]


def _eltwise_gradient_error(s: Sample) -> Array:
    if _mode(s) is EltwiseMode.PRODUCT:
        return _product_error(s, _other_factors(s))
    return _in_roundings(2)(s) + 2 * s.u * np.abs(s.upstream) * (_mode(s) is EltwiseMode.MAX)


def _shares_of_max(s: Sample) -> list[Array]:
    """Return PyTorch's two ways to split a tie's gradient, which we give to the first input."""

    def share(own: Array, other: Array) -> Array:
        return np.where(own == other, 0.5, ~(own < other))

    running = np.maximum.accumulate(s.inputs)
    by_pairs = share(s.inputs[s.item], running[s.item - 1]) if s.item else np.ones(())
    for later in range(s.item + 1, len(s.inputs)):
        by_pairs = by_pairs * share(running[later - 1], s.inputs[later])
    holds = [x == running[-1] for x in s.inputs]
    return [s.upstream * by_pairs, s.upstream * holds[s.item] / sum(holds)]


def _eltwise_gradient_others(s: Sample) -> list[Array]:
    if _mode(s) is EltwiseMode.PRODUCT:
        return _product_overflows(s, _other_factors(s))
    return _shares_of_max(s) if _mode(s) is EltwiseMode.MAX else []


def _coeff_plain(s: Sample) -> list[Array]:
    return [s.upstream * s.inputs[s.item]]


_EXACT = Formula(lambda s: np.zeros_like(s.exact))

# By operator, and the argument whose gradient it is.
_FORMULAS = {
    ("kl_div", None): Formula(_kl_error, specials_of(_kl_plain)),
    ("kl_div", "x"): Formula(_kl_x_error, specials_of(_kl_x_plain)),
    ("kl_div", "target"): Formula(_kl_target_error, specials_of(_kl_target_plain)),
    **logits.FORMULAS,
    **normal.FORMULAS,
    ("eltwise", None): Formula(_eltwise_error, _eltwise_others),
    ("eltwise", "inputs"): Formula(_eltwise_gradient_error, _eltwise_gradient_others),
    ("eltwise", "coeff"): Formula(_in_roundings(1), specials_of(_coeff_plain)),
}

# Cephes' ndtri, which PyTorch, JAX and CANN all follow, is off by up to 8u.
_BY_KIND = {Kind.UNARY: Formula(_in_roundings(12)), Kind.ENCODING: _EXACT}


def formula_of(operator: Operator, wrt: str | None) -> Formula:
    return _FORMULAS.get((operator.name, wrt)) or _BY_KIND[operator.kind]
