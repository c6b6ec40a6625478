"""The allowance of each operator and gradient. docs/testing.md gives these as a table."""

import functools
from collections.abc import Callable

import numpy as np

from .._description import Kind, Operator
from .._enums import EltwiseMode
from . import _logits_formulas as logits
from ._floats import Array, widened
from ._formula import Formula, Sample, choice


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


def _kl_target_error(s: Sample) -> Array:
    x, (p, log_p) = s.inputs[0], _probability_and_log(s)
    scale = s.upstream * p if s.arguments["log_target"] else s.upstream
    rounding: Array = s.u * np.abs(scale) * (8 + 8 * np.abs(log_p - x) + 6 * np.abs(log_p))
    return rounding + s.flushed(s.upstream, scale, p)


def _kl_target_plain(s: Sample) -> list[Array]:
    x, (p, log_p) = s.inputs[0], _probability_and_log(s)
    g = s.upstream
    # The second of each pair is autograd's: it adds up the derivatives of the term's two parts.
    if s.arguments["log_target"]:
        return [g * p * (log_p - x + 1), g * (log_p - x) * p + g * p]
    return [g * (log_p - x + 1), g * log_p + g * p / p - g * x]


def _ndtri_gradient_error(s: Sample) -> Array:
    # The slope is exp(x^2 / 2), which magnifies the error of x by x^2.
    square = 2 * np.log(np.maximum(np.abs(s.exact / s.upstream), 1))
    rounding: Array = (8 + 20 * square) * s.u * np.abs(s.exact)
    return rounding + s.flushed(s.upstream)


def _ndtri_gradient_plain(s: Sample) -> list[Array]:
    p = s.inputs[0]
    # The slope is near 1 / p at the ends, and PyTorch multiplies it by an upstream 0 too.
    return [s.upstream * np.where((p >= 0) & (p <= 1), 1 / (p * (1 - p)), np.nan)]


def _mode(s: Sample) -> EltwiseMode:
    return choice(EltwiseMode, s.arguments["mode"])


def _weighted(s: Sample) -> list[Array]:
    coeff = s.arguments["coeff"]
    if coeff is None or len(coeff) == 0:
        return s.inputs
    return [x * float(widened(weight)) for x, weight in zip(s.inputs, coeff, strict=True)]


def _product_error(s: Sample, factors: list[Array]) -> Array:
    partial_products = np.multiply.accumulate(factors)
    lost = s.flushed(*factors, *partial_products)
    return (len(factors) + 2) * s.u * np.abs(s.exact) + lost


def _eltwise_error(s: Sample) -> Array:
    if _mode(s) is EltwiseMode.PRODUCT:
        return _product_error(s, s.inputs)
    if _mode(s) is EltwiseMode.MAX:
        return s.flushed(s.exact)
    count = len(s.inputs)
    return np.asarray((count + 1) * s.u * sum(map(np.abs, _weighted(s))) + count * s.tiny)


def _eltwise_plain(s: Sample) -> list[Array]:
    step = {EltwiseMode.PRODUCT: np.multiply, EltwiseMode.SUM: np.add}.get(_mode(s), np.maximum)
    return [functools.reduce(step, _weighted(s))]


def _other_factors(s: Sample) -> list[Array]:
    return [*s.inputs[: s.item], *s.inputs[s.item + 1 :], s.upstream]


def _eltwise_gradient_error(s: Sample) -> Array:
    if _mode(s) is EltwiseMode.PRODUCT:
        return _product_error(s, _other_factors(s))
    if _mode(s) is EltwiseMode.SUM:
        return _in_roundings(2)(s)
    # We give a tie's gradient to the first input. Others share it out, and may give all to a NaN.
    highest = np.max(s.inputs, axis=0)
    holds = [~(x < highest) for x in s.inputs]
    return np.where(holds[s.item] & (sum(holds) > 1), np.abs(s.upstream), s.tiny)


def _eltwise_gradient_plain(s: Sample) -> list[Array]:
    is_product = _mode(s) is EltwiseMode.PRODUCT
    return [functools.reduce(np.multiply, _other_factors(s))] if is_product else []


_EXACT = Formula(lambda s: np.zeros_like(s.exact))

# By operator, and the argument whose gradient it is.
_FORMULAS = {
    ("kl_div", None): Formula(_kl_error, _kl_plain),
    ("kl_div", "x"): Formula(_kl_x_error, lambda s: [-s.upstream * _probability_and_log(s)[0]]),
    ("kl_div", "target"): Formula(_kl_target_error, _kl_target_plain),
    ("kl_div_with_logits", None): logits.KL,
    ("kl_div_with_logits", "logits"): logits.KL_LOGITS,
    ("kl_div_with_logits", "target_logits"): logits.KL_TARGET_LOGITS,
    ("ndtri", "p"): Formula(_ndtri_gradient_error, _ndtri_gradient_plain),
    ("eltwise", None): Formula(_eltwise_error, _eltwise_plain),
    ("eltwise", "inputs"): Formula(_eltwise_gradient_error, _eltwise_gradient_plain),
    ("eltwise", "coeff"): Formula(_in_roundings(1), lambda s: [s.upstream * s.inputs[s.item]]),
}

# Cephes' ndtri, which PyTorch, JAX and CANN all follow, is off by up to 8u.
_BY_KIND = {Kind.UNARY: Formula(_in_roundings(12)), Kind.ENCODING: _EXACT}


def formula_of(operator: Operator, wrt: str | None) -> Formula:
    return _FORMULAS.get((operator.name, wrt)) or _BY_KIND[operator.kind]
