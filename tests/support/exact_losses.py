"""Each loss of one row by its definition, in mpmath.

A function returns the loss and, by argument, T times its gradients. Equal classes are worked out
once, so a long row of few values is quick.
"""

import functools

import mpmath
import numpy as np
from mpmath import fdot, log, mpf

from tests.support.references import exp_or_zero, to_long_double, weighed

BITS = 400  # A near-certain row's loss is a difference of numbers that agree to 1e-100.


def _rounded(function):
    @functools.wraps(function)
    def in_long_double(*rows, **options):
        with mpmath.workprec(BITS):
            loss, gradients = function(*(np.asarray(row, float) for row in rows), **options)
            return to_long_double(mpf(loss)), {
                name: np.array([to_long_double(mpf(x)) for x in values])[places]
                for name, (values, places) in gradients.items()
            }

    return in_long_double


def _distinct(*rows):
    classes, places, repeats = np.unique(np.stack(rows), False, True, True, axis=1)
    return classes.tolist(), places.ravel(), repeats.tolist()


def _log_softmax(logits, repeats, temperature):
    top = mpf(max(logits))
    depths = [(logit - top) / float(temperature) for logit in logits]
    normaliser = log(fdot(repeats, map(exp_or_zero, depths)))
    return [depth - normaliser for depth in depths]


@_rounded
def cross_entropy_with_logits(logits, label, temperature, label_smoothing=0.0):
    (values, hot), places, repeats = _distinct(logits, np.arange(len(logits)) == label)
    log_q, s = _log_softmax(values, repeats, temperature), mpf(label_smoothing)
    target = [(1 - s) * each + s / len(logits) for each in hot]
    loss = -fdot(repeats, [t and t * z for t, z in zip(target, log_q, strict=True)])
    gradient = [exp_or_zero(z) - t for t, z in zip(target, log_q, strict=True)]
    return loss, {"logits": (gradient, places)}


@_rounded
def entropy_with_logits(logits, temperature):
    (values,), places, repeats = _distinct(logits)
    log_q = _log_softmax(values, repeats, temperature)
    loss = -fdot(repeats, [weighed(z, z) for z in log_q])
    return loss, {"logits": ([-weighed(z, z + loss) for z in log_q], places)}


@_rounded
def kl_div_with_logits(logits, target_logits, temperature):
    sides, places, repeats = _distinct(logits, target_logits)
    pairs = [*zip(*(_log_softmax(side, repeats, temperature) for side in sides), strict=True)]
    loss = fdot(repeats, [weighed(p, p - q) for q, p in pairs])
    return loss, {
        "logits": ([exp_or_zero(q) - exp_or_zero(p) for q, p in pairs], places),
        "target_logits": ([weighed(p, p - q - loss) for q, p in pairs], places),
    }


@_rounded
def js_div_with_logits(logits, target_logits, temperature, beta=0.5):
    sides, places, repeats = _distinct(logits, target_logits)
    logs = [_log_softmax(side, repeats, temperature) for side in sides]
    shares = [1 - mpf(beta), mpf(beta)]
    log_m = [
        max(pair) + log(fdot(shares, [exp_or_zero(z - max(pair)) for z in pair]))
        for pair in zip(*logs, strict=True)
    ]
    loss, gradients = 0, {}
    for name, share, own in zip(["logits", "target_logits"], shares, logs, strict=True):
        pairs = [*zip(own, log_m, strict=True)]
        kl = fdot(repeats, [weighed(z, z - m) for z, m in pairs])
        loss += share * kl
        gradients[name] = [share * weighed(z, z - m - kl) for z, m in pairs], places
    return loss, gradients


@_rounded
def sparse_kl_div_with_logits(logits, indices, log_probs, temperature, tail="bucket"):
    """The teacher is spread out to a dense row. Its other classes are then joined, if at all."""
    is_listed = log_probs > -9000
    listed, k = indices[is_listed].astype(int), is_listed.sum()
    rank = np.full(len(logits), k)
    rank[listed] = range(k)
    (_, values), places, repeats = _distinct(rank, logits)
    if tail == "renormalize":
        values[k:] = [-np.inf] * len(values[k:])
    log_q = _log_softmax(values, repeats, temperature)
    deepest = max(log_q[k:], default=-mpmath.inf)
    within = [exp_or_zero(z - deepest) if deepest > -mpmath.inf else 0 for z in log_q[k:]]
    spread = fdot(repeats[k:], within)

    others, stored = len(logits) - int(k), log_probs[is_listed].tolist()
    rest = max(1 - sum(map(exp_or_zero, stored)), 0) if tail == "bucket" and others else 0
    even = log(rest / others) if rest else -mpmath.inf
    log_p = _log_softmax([*stored, even], [1] * k + [others], temperature)
    log_p[-1] += log(max(others, 1))

    pairs = [*zip(log_p, [*log_q[:k], deepest + log(spread)], strict=True)]
    loss = sum(weighed(p, p - q) for p, q in pairs)
    *pushes, push = (exp_or_zero(q) - exp_or_zero(p) for p, q in pairs)
    *pulls, pull = (weighed(p, p - q - loss) for p, q in pairs)
    if rest:
        pulls = [own - pull * exp_or_zero(z) / rest for own, z in zip(pulls, stored, strict=True)]
    return loss, {
        "logits": (pushes + [weight and push * weight / spread for weight in within], places),
        "target_log_probs": ([*pulls, 0], np.where(is_listed, np.cumsum(is_listed) - 1, k)),
    }
