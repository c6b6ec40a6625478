"""The allowances for sparse KL: those of a KL over the listed classes and then the bucket.

The bucket holds all the unlisted classes. A usual kernel computes its mass as 1 less the listed
masses, which cancels when the bucket is small. That error is allowed, up to `_WORST_LOG_ERROR` in
the mass's logarithm.
"""

from typing import NamedTuple

import numpy as np

from .._ascend_ops import PADDING_CEILING
from ._floats import Array, widened
from ._formula import Sample, summing_error
from ._softmax import (
    Softmax,
    class_count,
    difference_error,
    gradient_error,
    kl_error,
    option,
    pull_error,
    row_sum,
    row_summing_error,
    softmax,
    weigh,
)

_WORST_LOG_ERROR = 2.0**-4


class _Outcomes(NamedTuple):
    q: Softmax
    p: Softmax
    places: Array  # each entry's class; for padding, one past the last
    others: Softmax  # the model's softmax of all classes, with no probability on the listed ones
    missing: Array  # the target's mass in the bucket


def _with_last(s: Sample, listed: Array, last: Array | float) -> Array:
    axis = s.arguments["axis"]
    return np.concatenate([listed, np.broadcast_to(last, row_sum(s, listed).shape)], axis)


def _split(s: Sample, outcomes: Array) -> list[Array]:
    return np.split(outcomes, [-1], s.arguments["axis"])


def _log_error(mass: Array, error: Array) -> Array:
    return np.asarray(np.minimum(2 * error / mass, _WORST_LOG_ERROR))


def _mass_error(s: Sample) -> float:
    """Return how far the target's missing mass can be off, even if that is 0."""
    listed = s.arguments["target_indices"].shape[s.arguments["axis"]]
    return (3 + summing_error(listed)) * s.u if s.arguments["tail"] == "bucket" else 0


def _target(s: Sample, log_probs: Array) -> tuple[Softmax, Array]:
    if s.arguments["tail"] != "bucket":
        return softmax(s, _with_last(s, log_probs, -np.inf)), np.zeros(())
    temperature = option(s, "temperature")
    missing = np.maximum(1 - row_sum(s, np.exp(log_probs)), 0)
    others = np.maximum(class_count(s) - row_sum(s, log_probs > -np.inf), 1)
    logit = np.log(missing / others) + temperature * np.log(others)
    given_error = _with_last(
        s, np.zeros_like(log_probs), _log_error(missing, np.array(_mass_error(s)))
    )
    return softmax(s, _with_last(s, log_probs, logit), given_error / temperature), missing


def _outcomes(s: Sample) -> _Outcomes:
    axis, count = s.arguments["axis"], class_count(s)
    log_probs = widened(s.arguments["target_log_probs"])
    log_probs = np.where(log_probs <= PADDING_CEILING, -np.inf, log_probs)
    indices = widened(s.arguments["target_indices"])
    is_listed = (log_probs > -np.inf) & (indices >= 0) & (indices < count)
    places = np.where(is_listed, indices, count).astype(np.intp)

    padded = _with_last(s, s.inputs[0], -np.inf)
    is_other = np.ones(padded.shape, bool)
    np.put_along_axis(is_other, places, False, axis)
    dense = softmax(s, padded)
    others = dense._replace(probability=dense.probability * is_other)
    if s.arguments["tail"] == "renormalize":  # A kernel may gather from the whole log-softmax.
        dense = softmax(s, np.where(is_other, -np.inf, padded), dense.error)
    listed = Softmax(*(np.take_along_axis(each, places, axis) for each in dense))
    bucket = np.maximum(row_sum(s, dense.probability * is_other), s.tiny)
    error = _log_error(bucket, row_sum(s, weigh(dense, dense.error)) + row_summing_error(s))
    q = Softmax(
        *(
            _with_last(s, *pair)
            for pair in zip(listed, [np.log(bucket), bucket, error], strict=True)
        )
    )
    p, missing = _target(s, log_probs)
    return _Outcomes(q, p, places, others, missing)


def value_error(s: Sample) -> Array:
    found = _outcomes(s)
    # Rounding may give the target's bucket a mass m where it should have none. That adds m (log m -
    # log q) to the KL, where -log m is taken to be at most 20.
    from_nothing = _mass_error(s) * (20 - _split(s, found.q.log)[1])
    return np.asarray(kl_error(s, found.q, found.p) + from_nothing)


def logits_error(s: Sample) -> Array:
    q, p, places, others, _ = _outcomes(s)
    (_, q_bucket), (_, p_bucket) = _split(s, q.probability), _split(s, p.probability)
    # The bucket's p / q multiplies every class's probability, with the errors of both.
    ratio_error = _split(s, q.error)[1] + np.where(p_bucket > 0, _split(s, p.error)[1], 0)
    ratio_error = (ratio_error * p_bucket + _mass_error(s)) / q_bucket
    listed, bucket = _split(s, difference_error(s, q, p))
    shared = row_sum(s, listed) + ratio_error
    error = weigh(others, shared + (others.error + 4 * s.u) * (1 + p_bucket / q_bucket))
    listed = listed + _split(s, q.probability)[0] * ratio_error + bucket * (p_bucket > 0)
    np.put_along_axis(error, places, listed, s.arguments["axis"])
    return gradient_error(s, _split(s, error)[0] + 2 * s.tiny)


def log_probs_error(s: Sample) -> Array:
    found = _outcomes(s)
    listed, bucket = _split(s, pull_error(s, found.q, found.p))
    masses = np.exp(widened(s.arguments["target_log_probs"]))
    through_bucket = np.where(found.missing > 0, 2 * bucket * masses / found.missing, 0)
    return gradient_error(s, listed + through_bucket, _split(s, found.p.probability)[0])
