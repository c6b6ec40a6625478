"""The functions of logits, as kernels compute them from a log-softmax.

Gradients take autograd's form, which has more roundings than a hand-written one. As elsewhere, q is
the model's distribution and p the target's.
"""

import functools
import math

import numpy as np

from ._floats import Array
from ._formula import Formula, Sample
from ._inexact import Inexact
from ._summing import SMALLEST_BLOCK

# A kernel is allowed rounding errors in proportion to the logits, but only up to this size.
_LARGEST_ORDINARY_LOGIT = 512
# A kernel may drop a class this unlikely, as ours do to stay clear of subnormal products.
_NEGLIGIBLE_PROBABILITY: dict[type, float] = {np.float32: 1e-29, np.float64: 1e-215}
# In a gradient of KL, it may drop a p whose logarithm is this far below q's: q + p rounds to q.
_NEGLIGIBLE_GAP: dict[type, float] = {np.float32: 19, np.float64: 99}
MODEL, TARGET = 0, 1


class Distribution:
    def __init__(self, log: Inexact) -> None:
        self.log = log

    @functools.cached_property
    def probability(self) -> Inexact:
        return self.log.exp(flushed_below=_NEGLIGIBLE_PROBABILITY[self.log.precision])


def row_sum(s: Sample, terms: Inexact) -> Inexact:
    return terms.sum(s.arguments["axis"])


def _ordinary(logits: Array) -> Array:
    return np.asarray(np.clip(logits, -_LARGEST_ORDINARY_LOGIT, _LARGEST_ORDINARY_LOGIT))


def _shifted(s: Sample, logits: Inexact, temperature: float) -> tuple[Inexact, Array]:
    """Return (logits - max) / T, and max / T clipped to `_LARGEST_ORDINARY_LOGIT`."""
    top = logits.value.max(s.arguments["axis"], keepdims=True, initial=-np.inf)
    # A masked class gets the lowest finite value, so that its probability of 0 cancels it.
    value = np.maximum((logits.value - top) / temperature, np.finfo(top.dtype).min)
    offset = _ordinary(top / temperature)
    # The logits may be scaled before the subtraction: by log2(e), and by 1 / T.
    scalings = 1 if temperature == 1 else 2
    shifted = s.given(value).rounded(2 * scalings - 1)
    shifted = shifted.off_by(scalings * shifted.u * np.abs(offset))
    return shifted if logits.error is None else shifted.off_by(logits.error / temperature), offset


def _rescalings(powers: Array, axis: int) -> Array:
    """Count an online softmax's rescalings, each weighted by the share of the total so far.

    That is about once, unless the logits rise along the row.
    """
    blocks = np.moveaxis(powers, axis, 0)[::SMALLEST_BLOCK]  # one class of each block
    rises = blocks[1:] > np.maximum.accumulate(blocks)[:-1]
    times = (rises * np.cumsum(blocks[:-1], 0)).sum(0) / blocks.sum(0)
    return np.expand_dims(np.fmax(times, 0), axis)


def softmax(s: Sample, logits: Inexact, temperature: float) -> Distribution:
    shifted, offset = _shifted(s, logits, temperature)
    powers = shifted.exp()
    total = row_sum(s, powers).rounded(2 * _rescalings(powers.value, s.arguments["axis"]))
    log_total = total.log().reused()
    # A kernel may subtract max + log(total) in one step, and may have found that in base 2.
    return Distribution(shifted - log_total.rounded().off_by(2 * shifted.u * np.abs(offset)))


def softmax_of(s: Sample, side: int) -> Distribution:
    return softmax(s, s.given(s.inputs[side]), s.number("temperature"))


def kl(s: Sample, p: Distribution, q: Distribution) -> Inexact:
    return row_sum(s, p.probability * (p.log - q.log))


def difference(s: Sample, q: Inexact, p: Inexact) -> Inexact:
    """Return q - p, the gradient of KL(p || q) for q's logits."""
    return q * row_sum(s, p) - p


def through_weights(s: Sample, p: Distribution, log_ratio: Inexact) -> Inexact:
    """Return the gradient of sum(p log_ratio) for p's logits, where log_ratio is log(p / q)."""
    for_log_p = p.probability * (log_ratio + 1)
    return for_log_p - p.probability * row_sum(s, for_log_p)


def gradient(s: Sample, slope: Inexact) -> Inexact:
    """Turn a slope with respect to logits / T into a gradient."""
    temperature = s.number("temperature")
    return s.times_upstream(slope if temperature == 1 else slope.unshared() / temperature)


def _kl(base: int, s: Sample) -> Inexact:
    """Return KL(p || q), where `base` (MODEL or TARGET) is the input that gives p."""
    return kl(s, softmax_of(s, base), softmax_of(s, 1 - base))


def _kl_gradient(base: int, side: int, s: Sample) -> Inexact:
    p, q = softmax_of(s, base), softmax_of(s, 1 - base)
    gap = _NEGLIGIBLE_GAP[s.precision]
    if side == base:
        log_ratio = p.log - q.log
        slope = through_weights(s, p, log_ratio)
        return gradient(s, slope.off_by(slope.size * (log_ratio.value < -gap)))
    # A kernel that drops a class for its tiny p drops that class's q too.
    slope = difference(s, q.probability, p.probability)
    return gradient(s, slope.flushed(_NEGLIGIBLE_PROBABILITY[s.precision] * math.exp(gap)))


def _mixture(s: Sample) -> tuple[Distribution, list[Distribution], list[float]]:
    """Return the Jensen-Shannon mixture, each input's distribution, and each one's share."""
    q, p, beta = softmax_of(s, MODEL), softmax_of(s, TARGET), s.number("beta")
    log = (q.log + math.log1p(-beta)).logaddexp(p.log + math.log(beta))
    return Distribution(log), [q, p], [1 - beta, beta]


_KL_BASE_AT_BETA = {0.0: TARGET, 1.0: MODEL}


def _js(s: Sample) -> Inexact:
    if (base := _KL_BASE_AT_BETA.get(s.number("beta"))) is not None:
        return _kl(base, s)
    m, parts, shares = _mixture(s)
    return kl(s, parts[MODEL], m) * shares[MODEL] + kl(s, parts[TARGET], m) * shares[TARGET]


def _js_gradient(side: int, s: Sample) -> Inexact:
    if (base := _KL_BASE_AT_BETA.get(s.number("beta"))) is not None:
        return _kl_gradient(base, side, s)
    m, parts, shares = _mixture(s)
    slope = through_weights(s, parts[side], parts[side].log - m.log)
    return gradient(s, slope.unshared() * shares[side])


def _cross_entropy(s: Sample) -> Inexact:
    axis, smoothing, logits = s.arguments["axis"], s.number("label_smoothing"), s.inputs[MODEL]
    classes: int = logits.shape[axis]
    # An ignored row's label may be anything.
    labels = np.clip(s.arguments["labels"].astype(np.intp), 0, classes - 1)
    log_q = softmax_of(s, MODEL).log
    at_label = log_q.map(lambda array: np.take_along_axis(array, labels, axis))
    if not smoothing:
        return -at_label
    # Some kernels add up the logits themselves, and subtract the normaliser afterwards.
    scaled = _ordinary(logits / s.number("temperature"))
    total = row_sum(s, log_q).off_by(row_sum(s, s.given(scaled)).bound())
    return -(at_label * (1 - smoothing) + total * smoothing / classes)


def _cross_entropy_gradient(s: Sample) -> Inexact:
    axis, smoothing, logits = s.arguments["axis"], s.number("label_smoothing"), s.inputs[MODEL]
    is_label = np.indices(logits.shape, sparse=True)[axis] == s.arguments["labels"].astype(np.intp)
    q, p = softmax_of(s, MODEL).probability, is_label.astype(logits.dtype)
    if not smoothing:
        return gradient(s, q - s.given(p).rounded())
    smoothed = s.given(p * (1 - smoothing) + smoothing / logits.shape[axis]).rounded(4)
    return gradient(s, difference(s, q, smoothed))


def _error_of_mean_logit(s: Sample, q: Distribution) -> Array:
    """Return the extra error of taking the entropy as logsumexp(x) - sum(q x), as some kernels do.

    The terms are as large as x. Their sum has about the relative error of the softmax's
    denominator, and is also divided by that denominator.
    """
    shifted, offset = _shifted(s, s.given(s.inputs[MODEL]), s.number("temperature"))
    total = row_sum(s, s.given(np.exp(shifted.value)))
    sizes = q.probability.value * np.abs(shifted.value + offset)
    size = sizes.sum(s.arguments["axis"], keepdims=True)
    return np.asarray(math.sqrt(2) * total.bound() / total.value * size)


def _entropy(s: Sample) -> Inexact:
    q = softmax_of(s, MODEL)
    return -row_sum(s, q.probability * q.log).off_by(_error_of_mean_logit(s, q))


def _entropy_gradient(s: Sample) -> Inexact:
    q = softmax_of(s, MODEL)
    slope = -through_weights(s, q, q.log)
    return gradient(s, slope.off_by(q.probability.value * _error_of_mean_logit(s, q)))


# By operator, and the argument whose gradient it is.
FORMULAS: dict[tuple[str, str | None], Formula] = {
    ("kl_div_with_logits", None): functools.partial(_kl, TARGET),
    ("kl_div_with_logits", "logits"): functools.partial(_kl_gradient, TARGET, MODEL),
    ("kl_div_with_logits", "target_logits"): functools.partial(_kl_gradient, TARGET, TARGET),
    ("js_div_with_logits", None): _js,
    ("js_div_with_logits", "logits"): functools.partial(_js_gradient, MODEL),
    ("js_div_with_logits", "target_logits"): functools.partial(_js_gradient, TARGET),
    ("cross_entropy_with_logits", None): _cross_entropy,
    ("cross_entropy_with_logits", "logits"): _cross_entropy_gradient,
    ("entropy_with_logits", None): _entropy,
    ("entropy_with_logits", "logits"): _entropy_gradient,
}
