"""The allowances for functions of logits, whose usual kernels start from a log-softmax."""

from typing import NamedTuple

import numpy as np

from ._floats import Array, widened
from ._formula import Formula, Sample, specials_of, summing_error


class _Softmax(NamedTuple):
    log: Array
    probability: Array
    error: Array  # of the logarithm, and so of the probability relative to its size


def _row_sum(s: Sample, terms: Array) -> Array:
    return np.asarray(terms.sum(axis=s.arguments["axis"], keepdims=True))


def _weigh(softmax: _Softmax, values: Array) -> Array:
    return np.where(softmax.probability == 0, 0, softmax.probability * values)


def _temperature(s: Sample) -> float:
    return float(widened(s.arguments["temperature"]))


def _row_summing_error(s: Sample) -> float:
    return summing_error(s.inputs[0].shape[s.arguments["axis"]]) * s.u


def _softmax(s: Sample, logits: Array) -> _Softmax:
    scaled = logits / _temperature(s)
    shifted = scaled - scaled.max(axis=s.arguments["axis"], keepdims=True, initial=-np.inf)
    log = shifted - np.log(_row_sum(s, np.exp(shifted)))
    own = _Softmax(log, np.exp(log), s.u * (2 * np.abs(scaled) + 3 * np.abs(log) + 2))
    # Every class also inherits the error of the row's normaliser.
    shared = _row_sum(s, _weigh(own, own.error)) + _row_summing_error(s)
    return own._replace(error=own.error + shared)


def _pair(s: Sample) -> tuple[_Softmax, _Softmax]:
    """Return the model's distribution and the target's."""
    return _softmax(s, s.inputs[0]), _softmax(s, s.inputs[1])


def _kl_error(s: Sample, q: _Softmax, p: _Softmax) -> Array:
    gap = np.abs(p.log - q.log)
    rounding = 3 * s.u + _row_summing_error(s)
    return _row_sum(s, _weigh(p, p.error * (1 + gap) + q.error + rounding * gap))


def _kl_plain(s: Sample) -> list[Array]:
    q, p = _pair(s)
    return [_row_sum(s, p.probability * (p.log - q.log))]


def _logits_error(s: Sample) -> Array:
    q, p = _pair(s)
    # Autograd multiplies q by the sum of p, which it takes as it comes.
    total_error = _row_sum(s, _weigh(p, p.error)) + _row_summing_error(s)
    error = _weigh(q, q.error + total_error + 4 * s.u) + _weigh(p, p.error + 4 * s.u) + 2 * s.tiny
    return np.asarray(np.abs(s.upstream) / _temperature(s) * error + s.flushed(s.upstream))


def _logits_plain(s: Sample) -> list[Array]:
    q, p = _pair(s)
    return [s.upstream * (q.probability - p.probability)]


def _target_error(s: Sample) -> Array:
    q, p = _pair(s)
    gap = np.abs(p.log - q.log)
    size = 3 + gap + _row_sum(s, _weigh(p, gap))
    error = _weigh(p, (p.error + q.error) * size + 2 * _kl_error(s, q, p))
    lost = s.flushed(s.upstream, p.probability)
    return np.asarray(np.abs(s.upstream) / _temperature(s) * error + lost)


def _target_plain(s: Sample) -> list[Array]:
    q, p = _pair(s)
    return [s.upstream * p.probability * (p.log - q.log - _kl_plain(s)[0])]


KL = Formula(lambda s: _kl_error(s, *_pair(s)), specials_of(_kl_plain))
KL_LOGITS = Formula(_logits_error, specials_of(_logits_plain))
KL_TARGET_LOGITS = Formula(_target_error, specials_of(_target_plain))
