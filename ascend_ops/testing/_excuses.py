"""Values far from ours that pass all the same, because CANN's or PyTorch's own kernel gives them.

Only CANN's operators have any. Each function returns arrays that equal the exact terms, except
where they hold such a value.
"""

from collections.abc import Callable

import numpy as np

from .._core.enums import EltwiseMode
from ._floats import Array, format_of, smallest_normal
from ._formula import Sample
from ._formulas import extreme_products, other_factors, weights_of

Excuses = Callable[[Sample], list[Array]]


def _specials_of(plain: Excuses) -> Excuses:
    """Excuse the NaNs and infinities that plain formulas give in the kernel's precision."""

    def excuses(s: Sample) -> list[Array]:
        inputs: list[Array] = [array.astype(s.precision) for array in s.inputs]
        found = plain(s._replace(inputs=inputs, upstream=s.upstream.astype(s.precision)))
        return [np.where(np.isfinite(terms), s.exact, terms) for terms in found]

    return excuses


def overflows_of_sum(exact: Array, gains: Array, losses: Array, precision: type) -> list[Array]:
    """Return the infinities and NaN that a sum may overflow to, in some order of addition.

    `gains` and `losses` are the totals of its positive and its negative terms.
    """
    largest = format_of(precision).largest
    up, down = np.where(gains > largest, np.inf, 0), np.where(losses < -largest, -np.inf, 0)
    return [exact + up, exact + down, exact + up + down]


def _probability_and_log(s: Sample) -> tuple[Array, Array]:
    target = s.inputs[1]
    return (np.exp(target), target) if s.arguments["log_target"] else (target, np.log(target))


def _kl(s: Sample) -> list[Array]:
    x, (p, log_p) = s.inputs[0], _probability_and_log(s)
    if s.arguments["log_target"]:
        return [p * (log_p - x)]
    log_p = np.where(p == 0, p, log_p)
    return [p * (log_p - x), p * log_p - p * x]


def _kl_target_gradient(s: Sample) -> list[Array]:
    x, (p, log_p) = s.inputs[0], _probability_and_log(s)
    g = s.upstream
    # The second formula of each list is autograd's, which differentiates each factor in turn.
    if s.arguments["log_target"]:
        return [g * p * (log_p - x + 1), g * (log_p - x) * p + g * p]
    return [g * (log_p - x + 1), g * log_p + g * p / p - g * x]


def _ndtri_gradient(s: Sample) -> list[Array]:
    p = s.inputs[0]
    # The slope is near 1 / p at the ends, and PyTorch multiplies it by an upstream 0 too.
    return [s.upstream * np.where((p >= 0) & (p <= 1), 1 / (p * (1 - p)), np.nan)]


def _overflows_of_product(s: Sample, factors: list[Array]) -> list[Array]:
    smallest, largest = extreme_products(factors)
    overflows = ~(largest <= format_of(s.precision).largest)
    return [
        np.where(overflows & (s.exact != 0), s.exact * np.inf, s.exact),
        np.where(overflows & ~(smallest >= smallest_normal(s.precision)), np.nan, s.exact),
    ]


def _eltwise(s: Sample) -> list[Array]:
    mode = s.choice("mode", EltwiseMode)
    if mode is not EltwiseMode.SUM:
        return _overflows_of_product(s, s.inputs) if mode is EltwiseMode.PRODUCT else []
    terms = [x * weight for x, weight in zip(s.inputs, weights_of(s), strict=True)]
    gains, losses = (sum(part(x, 0) for x in terms) for part in (np.maximum, np.minimum))
    return overflows_of_sum(s.exact, np.asarray(gains), np.asarray(losses), s.precision)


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


def _eltwise_gradient(s: Sample) -> list[Array]:
    mode = s.choice("mode", EltwiseMode)
    if mode is EltwiseMode.PRODUCT:
        return _overflows_of_product(s, other_factors(s))
    return _shares_of_max(s) if mode is EltwiseMode.MAX else []


# By operator, and the argument whose gradient it is.
EXCUSES: dict[tuple[str, str | None], Excuses] = {
    ("kl_div", None): _specials_of(_kl),
    ("kl_div", "x"): _specials_of(lambda s: [-s.upstream * _probability_and_log(s)[0]]),
    ("kl_div", "target"): _specials_of(_kl_target_gradient),
    ("ndtri", "p"): _specials_of(_ndtri_gradient),
    ("eltwise", None): _eltwise,
    ("eltwise", "inputs"): _eltwise_gradient,
    ("eltwise", "coeff"): _specials_of(lambda s: [s.upstream * s.inputs[s.item]]),
}
