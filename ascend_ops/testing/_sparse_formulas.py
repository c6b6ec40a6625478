"""Sparse KL as kernels compute it: a KL over the *outcomes*, the listed classes and the bucket.

The bucket holds all the unlisted classes. A usual kernel takes its mass as 1 less the listed
masses, which cancels when the bucket is small. That error is allowed up to `_WORST_BUCKET_ERROR`.
"""

import functools

import numpy as np

from .._ascend_ops import PADDING_CEILING
from ._floats import Array, smallest_normal, widened
from ._formula import Formula, Sample
from ._inexact import Inexact
from ._logits_formulas import (
    MODEL,
    Distribution,
    difference,
    gradient,
    kl,
    row_sum,
    softmax,
    softmax_of,
    through_weights,
)

_WORST_BUCKET_ERROR = 2.0**-4  # relative
_ROUNDINGS_OF_A_KEPT_BUCKET = 256  # Its logarithm, down to -87, is rounded a few times.


class _Outcomes:
    def __init__(self, s: Sample) -> None:
        self._s, self.axis, self.tail = s, s.arguments["axis"], s.arguments["tail"]
        self.classes = s.inputs[MODEL].shape[self.axis]
        log_probs = widened(s.arguments["target_log_probs"])
        self.is_listed = ~(log_probs <= PADDING_CEILING)
        self._nothing = np.finfo(s.inputs[MODEL].dtype).min  # stands for the logarithm of 0
        self.log_probs = s.given(np.where(self.is_listed, log_probs, self._nothing))
        # The indices of padding, and of rows that are left out, may be anything.
        indices = np.nan_to_num(widened(s.arguments["target_indices"]))
        self._places = np.clip(indices, 0, self.classes - 1).astype(np.intp)
        self.dense = softmax_of(s, MODEL)
        self.p, self.q = self._target(), self._model()

    def listed(self, outcomes: Inexact) -> Inexact:
        return outcomes.map(lambda array: np.split(array, [-1], self.axis)[0])

    def bucket(self, outcomes: Inexact) -> Inexact:
        return outcomes.map(lambda array: np.split(array, [-1], self.axis)[1])

    def scattered(self, listed: Array, others: Array) -> Array:
        """Return a copy of `others` with `listed` written at the listed classes."""
        spare = np.take(others, [0], self.axis)  # a further class, for the padding
        padded = np.concatenate([others, spare], self.axis)
        places = np.where(self.is_listed, self._places, self.classes)
        np.put_along_axis(padded, places, listed, self.axis)
        return np.split(padded, [-1], self.axis)[0]

    def _joined(self, listed: Inexact, bucket: Inexact | None = None) -> Inexact:
        if bucket is None:
            empty = listed.value.sum(self.axis, keepdims=True)
            bucket = self._s.given(np.full_like(empty, self._nothing))
        value = np.concatenate([listed.value, bucket.value], self.axis)
        errors = [np.broadcast_to(each.bound(), each.value.shape) for each in (listed, bucket)]
        return self._s.given(value).off_by(np.concatenate(errors, self.axis))

    def _model(self) -> Distribution:
        s = self._s
        log_q = self.dense.log.map(lambda array: np.take_along_axis(array, self._places, self.axis))
        log_q.value = np.where(self.is_listed, log_q.value, self._nothing)
        if self.tail == "renormalize":  # A kernel may gather from the whole log-softmax.
            return softmax(s, self._joined(Inexact(log_q.value, s.precision, log_q.error)), 1)
        if self.tail == "zero":
            return Distribution(self._joined(log_q))
        return Distribution(self._joined(log_q, self._models_bucket(log_q)))

    @functools.cached_property
    def log_unlisted(self) -> Inexact:
        """The model's log-softmax, with no mass on the listed classes."""
        log = self.dense.log
        value = self.scattered(np.asarray(self._nothing), log.value)
        return Inexact(value, log.precision, log.error, log.shared)

    def _models_bucket(self, log_listed: Inexact) -> Inexact:
        s = self._s
        top = s.given(self.log_unlisted.value.max(self.axis, keepdims=True))
        log = (row_sum(s, (self.log_unlisted - top).exp()).log() + top).unshared()
        # Where the target's bucket is empty, a kernel may round the model's away too.
        is_empty = np.exp(self.log_probs.value).sum(self.axis, keepdims=True) >= 1
        least = np.log(smallest_normal(s.precision))
        value = np.where(is_empty, np.maximum(log.value, least), log.value)
        cancellation = row_sum(s, log_listed.exp()).rounded().bound() / np.exp(value)
        error = np.where(value == log.value, log.bound(), 0)
        return s.given(value).off_by(np.maximum(error, np.fmin(cancellation, _WORST_BUCKET_ERROR)))

    @functools.cached_property
    def missing(self) -> Inexact:
        """The target's mass in the bucket. Rounding may put some where there should be none."""
        mass = -(row_sum(self._s, self.log_probs.exp()) - 1).unshared()
        mass.value = np.maximum(mass.value, mass.bound() / _WORST_BUCKET_ERROR)
        return mass

    def _target(self) -> Distribution:
        s, logit = self._s, None
        temperature = s.number("temperature")
        if self.tail == "bucket":
            unlisted = self.classes - self.is_listed.sum(self.axis, keepdims=True)
            logit = self.missing.log()
            if temperature != 1:
                log_count = s.given(np.maximum(unlisted, 1.0)).log()
                logit = logit - log_count + log_count * temperature
            logit.value = np.where(unlisted > 0, logit.value, self._nothing)
        return softmax(s, self._joined(self.log_probs, logit), temperature)

    def gradient(self, slope: Inexact) -> Inexact:
        result = gradient(self._s, slope)
        if self.tail != "bucket":
            return result
        # Where rounding empties the bucket, these formulas miss its part of the gradient, and the
        # error of that part. A kernel that keeps the bucket has that error, so it is added here.
        lost = self._s.given(np.fmin(np.abs(self._s.exact - result.value), np.abs(self._s.exact)))
        return result.off_by(lost.rounded(_ROUNDINGS_OF_A_KEPT_BUCKET).bound())


def _value(s: Sample) -> Inexact:
    outcomes = _Outcomes(s)
    return kl(s, outcomes.p, outcomes.q)


def _logits_gradient(s: Sample) -> Inexact:
    outcomes = _Outcomes(s)
    q, p = outcomes.q.probability, outcomes.p.probability
    slopes = difference(s, q, p)
    listed = outcomes.listed(slopes)
    total = row_sum(s, slopes if outcomes.tail == "renormalize" else p)
    others = outcomes.dense.probability.unshared() * total.unshared()
    if outcomes.tail == "bucket":  # Its p is shared among the unlisted classes, in proportion to q.
        log_q, p = outcomes.bucket(outcomes.q.log), outcomes.bucket(p).unshared()
        others = others - Distribution(outcomes.log_unlisted.unshared() - log_q).probability * p
        # Autograd adds the bucket's p / q to every listed class, and takes it away again.
        listed = listed.off_by(outcomes.listed(q).value * p.value * log_q.bound())
    slope = s.given(outcomes.scattered(listed.value, others.value))
    return outcomes.gradient(slope.off_by(outcomes.scattered(listed.bound(), others.bound())))


def _log_probs_gradient(s: Sample) -> Inexact:
    outcomes = _Outcomes(s)
    slopes = through_weights(s, outcomes.p, outcomes.p.log - outcomes.q.log)
    listed = outcomes.listed(slopes)
    if outcomes.tail == "bucket":  # What an entry gains, the bucket loses.
        listed = listed - outcomes.bucket(slopes) * outcomes.log_probs.exp() / outcomes.missing
    return outcomes.gradient(listed)


# By operator, and the argument whose gradient it is.
FORMULAS: dict[tuple[str, str | None], Formula] = {
    ("sparse_kl_div_with_logits", None): _value,
    ("sparse_kl_div_with_logits", "logits"): _logits_gradient,
    ("sparse_kl_div_with_logits", "target_log_probs"): _log_probs_gradient,
}
