"""How far the usual steps from logits can be off: a log-softmax, and KL between two of them."""

from typing import NamedTuple

import numpy as np

from ._floats import Array, widened
from ._formula import Sample, summing_error


class Softmax(NamedTuple):
    log: Array
    probability: Array
    error: Array  # of the logarithm, and so of the probability relative to its size


def row_sum(s: Sample, terms: Array) -> Array:
    return np.asarray(terms.sum(axis=s.arguments["axis"], keepdims=True))


def weigh(softmax: Softmax, values: Array) -> Array:
    return np.where(softmax.probability == 0, 0, softmax.probability * values)


def option(s: Sample, name: str) -> float:
    return float(widened(s.arguments[name]))


def class_count(s: Sample) -> int:
    return int(s.inputs[0].shape[s.arguments["axis"]])


def row_summing_error(s: Sample) -> float:
    return summing_error(class_count(s)) * s.u


def softmax(s: Sample, logits: Array, given_error: Array | float = 0) -> Softmax:
    """Return a softmax and its error. `given_error` is any error already in `logits / T`."""
    scaled = logits / option(s, "temperature")
    shifted = scaled - scaled.max(axis=s.arguments["axis"], keepdims=True, initial=-np.inf)
    log = shifted - np.log(row_sum(s, np.exp(shifted)))
    own = Softmax(log, np.exp(log), s.u * (2 * np.abs(scaled) + 3 * np.abs(log) + 2) + given_error)
    # Every class also inherits the error of the row's normaliser.
    shared = row_sum(s, weigh(own, own.error)) + row_summing_error(s)
    return own._replace(error=own.error + shared)


def kl_error(s: Sample, q: Softmax, p: Softmax) -> Array:
    gap = np.abs(p.log - q.log)
    rounding = 3 * s.u + row_summing_error(s)
    return row_sum(s, weigh(p, p.error * (1 + gap) + q.error + rounding * gap))


def difference_error(s: Sample, q: Softmax, p: Softmax) -> Array:
    """Return the error of q - p, the gradient of KL(p || q) with respect to q's logits."""
    # Autograd multiplies q by the computed sum of p, which is not exactly 1.
    total_error = row_sum(s, weigh(p, p.error)) + row_summing_error(s)
    error = weigh(q, q.error + total_error + 4 * s.u) + weigh(p, p.error + 4 * s.u)
    return np.asarray(error + 2 * s.tiny)


def pull_error(s: Sample, q: Softmax, p: Softmax) -> Array:
    """Return the error of the "pull", p (log(p / q) - KL): KL's gradient for p's logits."""
    gap = np.abs(p.log - q.log)
    size = 3 + gap + row_sum(s, weigh(p, gap))
    return weigh(p, (p.error + q.error) * size + 2 * kl_error(s, q, p))


def gradient_error(s: Sample, error: Array, *small_factors: Array) -> Array:
    """Return a gradient's error: `error` times |upstream| / T, plus any loss to flushing."""
    lost = s.flushed(s.upstream, *small_factors)
    return np.asarray(np.abs(s.upstream) / option(s, "temperature") * error + lost)


def plain_kl(s: Sample, q: Softmax, p: Softmax) -> Array:
    return row_sum(s, p.probability * (p.log - q.log))


def plain_pull(s: Sample, q: Softmax, p: Softmax) -> Array:
    return np.asarray(s.upstream * p.probability * (p.log - q.log - plain_kl(s, q, p)))
