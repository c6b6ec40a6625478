"""Sound kernels. Each takes a `Style` and then the operator's arguments, and returns float32.

A gradient kernel takes the upstream gradient of `reduction="none"` after the style, and returns a
gradient for each argument that has one.
"""

import functools

import numpy as np
import scipy.special

from .styles import F32, divided

SQRT_HALF, LOG_SQRT_2PI = F32(np.sqrt(0.5)), F32(np.log(2 * np.pi) / 2)


def wide(array):
    return np.asarray(array).astype(F32)


def reduced(style, terms, reduction, count=None):
    if reduction == "none":
        return terms
    total = style.sum(terms.reshape(-1))[0]
    divisors = {"sum": 1, "mean": terms.size if count is None else count, "batchmean": len(terms)}
    return style.divide(total, divisors[reduction])


def weighted(p, values):
    """A probability of zero cancels anything."""
    return np.where(p == 0, F32(0), p * values)


def softmax(style, logits, temperature=1):
    logits = wide(logits)
    return style.softmax(style, logits if temperature == 1 else style.divide(logits, temperature))


def _target(style, target, log_target):
    target = wide(target)
    return (target, style.exp(target)) if log_target else (style.log(target), target)


def kl_div(style, x, target, reduction="mean", log_target=False):
    log_p, p = _target(style, target, log_target)
    if style.is_autograd and not log_target:
        return reduced(style, weighted(p, log_p) - p * wide(x), reduction)
    return reduced(style, weighted(p, log_p - wide(x)), reduction)


def kl_div_gradients(style, upstream, x, target, log_target=False):
    log_p, p = _target(style, target, log_target)
    scale = upstream * p if log_target else np.where(p == 0, F32(0), upstream)
    if style.is_autograd:
        return -upstream * p, weighted(scale, log_p) + scale - scale * wide(x)
    return -upstream * p, weighted(scale, log_p - wide(x) + F32(1))


def _kl(style, p, log_ratio):
    return style.sum(weighted(p, log_ratio))


def _difference(style, q, p):
    return q * style.sum(p) - p if style.is_autograd else q - p


def _through_weights(style, p, log_ratio):
    if not style.is_autograd:
        return weighted(p, log_ratio - _kl(style, p, log_ratio))
    for_log_p = weighted(p, log_ratio) + p
    return for_log_p - p * style.sum(for_log_p)


def _scaled(style, upstream, temperature, *slopes):
    return tuple(style.divide(slope * upstream[..., None], temperature) for slope in slopes)


def kl_div_with_logits(style, logits, target_logits, reduction="mean", temperature=1):
    (log_q, _), (log_p, p) = (softmax(style, x, temperature) for x in (logits, target_logits))
    return reduced(style, _kl(style, p, log_p - log_q)[..., 0], reduction)


def kl_div_with_logits_gradients(style, upstream, logits, target_logits, temperature=1):
    (log_q, q), (log_p, p) = (softmax(style, x, temperature) for x in (logits, target_logits))
    slopes = _difference(style, q, p), _through_weights(style, p, log_p - log_q)
    return _scaled(style, upstream, temperature, *slopes)


def _sides_of_js(style, logits, target_logits, beta, temperature):
    """Return each input's share of the mixture, its probabilities and their log-ratio to that."""
    (log_q, q), (log_p, p) = (softmax(style, x, temperature) for x in (logits, target_logits))
    a, b = log_q + F32(np.log1p(-beta)), log_p + F32(np.log(beta))
    top = np.maximum(a, b)
    log_m = top + style.log(style.exp(a - top) + style.exp(b - top))
    if not style.is_autograd:  # The mixture is added up directly, unless it underflows.
        m = F32(beta) * p + F32(1 - beta) * q
        log_m = np.where(m > 1e-30, style.log(m), log_m)
    return (F32(1 - beta), q, log_q - log_m), (F32(beta), p, log_p - log_m)


def js_div_with_logits(style, logits, target_logits, reduction="mean", beta=0.5, temperature=1):
    sides = _sides_of_js(style, logits, target_logits, beta, temperature)
    first, second = (share * _kl(style, p, log_ratio) for share, p, log_ratio in sides)
    return reduced(style, (first + second)[..., 0], reduction)


def js_div_with_logits_gradients(style, upstream, logits, target_logits, beta=0.5, temperature=1):
    sides = _sides_of_js(style, logits, target_logits, beta, temperature)
    slopes = (share * _through_weights(style, p, log_ratio) for share, p, log_ratio in sides)
    return _scaled(style, upstream, temperature, *slopes)


def cross_entropy_with_logits(
    style, logits, labels, reduction="mean", label_smoothing=0, ignore_index=-100, temperature=1
):
    log_q, _ = softmax(style, logits, temperature)
    counts = labels != ignore_index
    rows = -np.take_along_axis(log_q, np.where(counts, labels, 0)[:, None], -1)
    if label_smoothing:
        spread = F32(label_smoothing / log_q.shape[-1])
        rows = F32(1 - label_smoothing) * rows - spread * style.sum(log_q)
    return reduced(style, np.where(counts, rows[:, 0], F32(0)), reduction, counts.sum())


def cross_entropy_with_logits_gradients(
    style, upstream, logits, labels, label_smoothing=0, temperature=1
):
    _, q = softmax(style, logits, temperature)
    is_label = np.arange(q.shape[-1]) == labels[:, None]
    p = is_label * F32(1 - label_smoothing) + F32(label_smoothing / q.shape[-1])
    upstream = np.where(labels == -100, F32(0), upstream)
    return _scaled(style, upstream, temperature, _difference(style, q, wide(p)))


def entropy_with_logits(style, logits, reduction="mean", temperature=1):
    log_q, q = softmax(style, logits, temperature)
    if style.softmax is not divided:
        return reduced(style, -_kl(style, q, log_q)[..., 0], reduction)
    # logsumexp(x) - sum(q x), as trainers for reinforcement learning write it
    x = style.divide(wide(logits), temperature)
    normaliser = np.take_along_axis(x - log_q, x.argmax(-1)[:, None], -1)
    return reduced(style, (normaliser - _kl(style, q, x))[..., 0], reduction)


def entropy_with_logits_gradients(style, upstream, logits, temperature=1):
    log_q, q = softmax(style, logits, temperature)
    return _scaled(style, upstream, temperature, -_through_weights(style, q, log_q))


def _outcomes(style, logits, indices, log_probs, tail, temperature):
    """Return the model's softmax, then log q, log p and p of the listed classes and any bucket."""
    log_probs = np.where(wide(log_probs) <= -9000, F32(-np.inf), wide(log_probs))
    is_listed = log_probs > -np.inf
    dense_log, dense = softmax(style, logits, temperature)
    log_q = np.where(is_listed, np.take_along_axis(dense_log, indices, -1), F32(-np.inf))
    scaled = style.divide(log_probs, temperature)
    if tail == "bucket":
        rest_q, rest_p = (style.log(F32(1) - style.sum(style.exp(x))) for x in (log_q, log_probs))
        others = style.log(wide(dense.shape[-1] - is_listed.sum(-1, keepdims=True)))
        if temperature != 1:
            rest_p = style.divide(rest_p - others, temperature) + others
        log_q, scaled = np.hstack([log_q, rest_q]), np.hstack([scaled, rest_p])
    elif tail == "renormalize":
        log_q, _ = softmax(style, log_q)
    return dense, log_q, *softmax(style, scaled)


def sparse_kl_div_with_logits(
    style, logits, indices, log_probs, reduction="mean", tail="bucket", temperature=1
):
    _, log_q, log_p, p = _outcomes(style, logits, indices, log_probs, tail, temperature)
    return reduced(style, _kl(style, p, log_p - log_q)[..., 0], reduction)


def sparse_kl_div_with_logits_gradients(
    style, upstream, logits, indices, log_probs, tail="bucket", temperature=1
):
    dense, log_q, log_p, p = _outcomes(style, logits, indices, log_probs, tail, temperature)
    k, q = indices.shape[-1], style.exp(log_q)
    for_target = _through_weights(style, p, log_p - log_q)
    for_log_q = _difference(style, q, p) if tail == "renormalize" else -p
    if tail == "bucket":
        for_log_q = for_log_q[:, :k] + q[:, :k] * (p[:, k:] / q[:, k:])
        masses = style.exp(wide(log_probs))
        for_target = for_target[:, :k] - for_target[:, k:] * masses / (F32(1) - style.sum(masses))
    for_logits = -dense * style.sum(for_log_q)
    np.add.at(for_logits, (np.arange(len(p))[:, None], indices), for_log_q)
    return _scaled(style, upstream, temperature, for_logits, for_target)


def _density(style, x):
    return style.exp(F32(-0.5) * x * x - LOG_SQRT_2PI)


def ndtr(style, x):
    return F32(0.5) * scipy.special.erfc(-wide(x) * SQRT_HALF)


def ndtr_gradients(style, upstream, x):
    return (upstream * _density(style, wide(x)),)


def log_ndtr(style, x):
    x = wide(x)
    z = x * SQRT_HALF
    lower = style.log(scipy.special.erfcx(-z) * F32(0.5)) - z * z
    upper = np.log1p(-ndtr(style, -x))
    if style.is_autograd:
        upper = np.where(x <= 5, style.log(ndtr(style, x)), upper)
    return np.where(x < -1, lower, upper)


def log_ndtr_gradients(style, upstream, x):
    x = wide(x)
    return (upstream * style.exp(F32(-0.5) * x * x - LOG_SQRT_2PI - log_ndtr(style, x)),)


def ndtri(style, p):
    """A first guess from the error function's inverse, and a Newton step in the smaller tail."""
    p = wide(p)
    smaller = np.minimum(p, F32(1) - p)
    x = -scipy.special.erfcinv(F32(2) * smaller) / SQRT_HALF
    if not style.is_autograd:
        step = (ndtr(style, x) - smaller) / _density(style, x)
        x = np.where((x < -1) & (x > -12), x - step, x)
    return np.where(p > 0.5, -x, x)


def ndtri_gradients(style, upstream, p):
    x = ndtri(style, p)
    return (upstream * style.exp(F32(0.5) * x * x + LOG_SQRT_2PI),)


def ndtri_exp(style, log_p):
    log_p = wide(log_p)
    near_one = -ndtri(style, -np.expm1(log_p))
    middle = np.where(log_p > -0.5, near_one, ndtri(style, style.exp(log_p)))
    return np.where(log_p < -2, scipy.special.ndtri_exp(log_p), middle)


def ndtri_exp_gradients(style, upstream, log_p):
    x = ndtri_exp(style, log_p)
    return (upstream * style.exp(wide(log_p) + F32(0.5) * x * x + LOG_SQRT_2PI),)


def eltwise(style, inputs, mode="sum", coeff=None):
    inputs = [*map(wide, inputs)]
    if coeff is not None:
        inputs = [x * F32(weight) for x, weight in zip(inputs, coeff, strict=True)]
    step = {"sum": np.add, "product": np.multiply, "max": np.maximum}[mode]
    return functools.reduce(step, inputs[::-1] if style.is_autograd else inputs)


def eltwise_gradients(style, upstream, inputs, mode="sum", coeff=None):
    def gradient(item):
        if mode == "product":
            return eltwise(style, [upstream, *inputs[:item], *inputs[item + 1 :]], mode)
        if mode == "max":
            return upstream * (np.argmax(wide(inputs), axis=0) == item)
        return upstream * F32(1 if coeff is None else coeff[item])

    return ([gradient(item) for item in range(len(inputs))],)


def one_hot(style, x, depth, on_value=1.0, off_value=0.0):
    return np.where(x[..., None] == np.arange(depth), F32(on_value), F32(off_value))


def one_hot_by_scatter(style, x, depth):
    result = np.zeros((x.size, int(depth)), np.int64)
    rows = np.flatnonzero((x >= 0) & (x < depth))
    result[rows, x.ravel()[rows]] = 1
    return result.reshape(*x.shape, -1)
