"""The formula of each operator and gradient. Those of `kl_div` and `eltwise` are here."""

import functools

import numpy as np

from .._core.description import Kind, Operator
from .._core.enums import EltwiseMode
from . import _logits_formulas as logits
from . import _normal_formulas as normal
from . import _sparse_formulas as sparse
from ._floats import Array, smallest_normal, widened
from ._formula import Formula, Sample
from ._inexact import Inexact


def _probability(s: Sample) -> Inexact:
    target = s.given(s.inputs[1])
    return target.exp() if s.arguments["log_target"] else target.flushed()


def _log_probability(s: Sample) -> Inexact:
    target = s.given(s.inputs[1])
    return target if s.arguments["log_target"] else target.log()


def _kl(s: Sample) -> Inexact:
    x, log_p = s.given(s.inputs[0]), _log_probability(s)
    if s.arguments["log_target"]:
        return _probability(s) * (log_p - x).flushed()
    # Use PyTorch's p log p - p x. It errs more than p (log p - x), as its products may cancel.
    p = _probability(s).reused()
    return (p * log_p - p * x).rounded(2)


def _kl_x_gradient(s: Sample) -> Inexact:
    return s.times_upstream(-_probability(s))


def _kl_target_gradient(s: Sample) -> Inexact:
    # Autograd scales the three parts one by one, and finds the 1 as p / p.
    one = s.given(np.ones(())).rounded(4)
    slope = _log_probability(s).rounded() + one - s.given(s.inputs[0]).rounded()
    return s.times_upstream(slope * _probability(s) if s.arguments["log_target"] else slope)


def weights_of(s: Sample) -> list[float]:
    coeff = s.arguments["coeff"]
    if coeff is None or len(coeff) == 0:
        return [1.0] * len(s.inputs)
    return [float(widened(weight)) for weight in coeff]


def extreme_products(factors: list[Array]) -> tuple[Array, Array]:
    """Return the smallest and the largest size that a partial product has, in any order."""
    smallest = largest = np.ones(())
    for size in map(np.abs, factors):
        smallest, largest = smallest * np.minimum(size, 1), largest * np.maximum(size, 1)
    return smallest, largest


def other_factors(s: Sample) -> list[Array]:
    return [*s.inputs[: s.item], *s.inputs[s.item + 1 :], s.upstream]


def _product(s: Sample, factors: list[Array]) -> Inexact:
    product = s.given(s.exact).rounded(len(factors) + 2)
    may_underflow = extreme_products(factors)[0] < smallest_normal(s.precision)
    return product.off_by(np.where(may_underflow, product.size, 0))


def _eltwise(s: Sample) -> Inexact:
    mode = s.choice("mode", EltwiseMode)
    if mode is not EltwiseMode.SUM:
        return _product(s, s.inputs) if mode is EltwiseMode.PRODUCT else s.given(s.exact)
    # In any order, a term meets one rounding for each addition, and two for its weight.
    count, tiny = len(s.inputs), smallest_normal(s.precision)
    sizes = (np.abs(x * weight) for x, weight in zip(s.inputs, weights_of(s), strict=True))
    size = s.given(functools.reduce(np.add, sizes))
    return s.given(s.exact).off_by(size.rounded(count + 1).bound() + count * tiny)


def _eltwise_gradient(s: Sample) -> Inexact:
    mode = s.choice("mode", EltwiseMode)
    if mode is EltwiseMode.PRODUCT:
        return _product(s, other_factors(s))
    if mode is EltwiseMode.SUM:
        return s.times_upstream(s.given(np.full_like(s.exact, weights_of(s)[s.item])).rounded())
    return s.given(s.exact).rounded(2)


# By operator, and the argument whose gradient it is.
_FORMULAS: dict[tuple[str, str | None], Formula] = {
    ("kl_div", None): _kl,
    ("kl_div", "x"): _kl_x_gradient,
    ("kl_div", "target"): _kl_target_gradient,
    ("eltwise", None): _eltwise,
    ("eltwise", "inputs"): _eltwise_gradient,
    ("eltwise", "coeff"): lambda s: s.times_upstream(s.given(s.inputs[s.item])),
    **{("one_hot", wrt): lambda s: s.given(s.exact) for wrt in (None, "on_value", "off_value")},
    **logits.FORMULAS,
    **sparse.FORMULAS,
    **normal.FORMULAS,
}


def error_of(operator: Operator, wrt: str | None, s: Sample) -> Array:
    """Return the most that a sound kernel's terms are off, before their last rounding."""
    formula = _FORMULAS[operator.name, wrt]
    error = np.broadcast_to(formula(s).bound(), s.exact.shape)
    if not (is_finite := np.isfinite(error)).all():  # The formula overflowed, or met a NaN.
        ordinary = s.given(np.nan_to_num(s.exact, posinf=0, neginf=0)).rounded(32).bound()
        error = np.where(is_finite, error, ordinary)
    error = error.astype(np.float64, copy=False)
    # A subnormal result may be flushed to zero, unless it is only copied.
    return error if operator.kind is Kind.ENCODING else error + smallest_normal(s.precision)
