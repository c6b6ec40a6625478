"""Inputs that tell kernels of the losses apart. All are made from pairs of rows of logits.

A case holds rows of one kind, since a mean over mixed rows would hide the error of the small ones.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ._floats import Array, widened
from ._inputs import LENGTHS, Draft, Setting

# The kinds of rows that some operators treat in a way of their own.
_ORDINARY, _PEAKED, _NEAR, _FAR = "ordinary rows", "peaked rows", "a near teacher", "a far teacher"
_LARGE, _NEGATIVE = "large logits", "very negative logits"
_FILTERED = "classes masked in the teacher alone"


class _Pair(NamedTuple):
    about: str
    student: Array
    teacher: Array


def _pairs(s: Setting, mask: float = -np.inf) -> Iterator[_Pair]:
    # Scale the logits with a low temperature, so that logits / T stays in the usual range.
    scale = min(float(widened(s.options.get("temperature", 1))), 1)
    for about, student, teacher in _unscaled_pairs(s.random, mask):
        yield _Pair(about, student * scale, teacher * scale)


def _unscaled_pairs(random: np.random.Generator, mask: float) -> Iterator[_Pair]:
    def pair(about: str, teacher: Array, distance: float = 1) -> _Pair:
        return _Pair(about, teacher + random.normal(0, distance, teacher.shape), teacher)

    def top_at(column: int, classes: int, rows: int) -> _Pair:
        teacher = random.normal(0, 1, (rows, classes))
        teacher[:, column] = np.log(classes) + 3
        return pair(f"the top class in the {'last' if column else 'first'} column", teacher)

    def zipf(classes: int, rows: int) -> Array:
        ranks = np.array([random.permutation(classes) + 1 for _ in range(rows)])
        return np.asarray(12 - 1.5 * np.log(ranks))

    for classes in LENGTHS[1:]:
        yield top_at(-1, classes, 3)
    for rows in 1, 257, 4097:
        yield pair(_ORDINARY, random.normal(0, 2, (rows, 10)))
    for classes, rows in (10, 5), (1100, 4), (4500, 3):
        shape = rows, classes
        yield top_at(0, classes, rows)
        yield pair("flat rows", random.normal(0, 0.1, shape), 0.1)
        yield pair(_PEAKED, zipf(classes, rows))
        yield pair(_NEAR, random.normal(0, 2, shape), 0.05)
        yield _Pair(_FAR, *random.normal(0, 5, (2, *shape)))
        yield _Pair("probabilities that underflow", *random.normal(0, 40, (2, *shape)))
        yield pair(_LARGE, random.normal(150, 3, shape))
        yield pair(_NEGATIVE, random.normal(-150, 3, shape))
    for classes in 10, 1100, 4500, 70_001:
        masked = pair("a masked first block", random.normal(0, 2, (2, classes)))
        block = 2 ** int(np.log2(classes - 2))
        masked.student[:, :block] = masked.teacher[:, :block] = mask
        yield masked
    for classes in 10, 1100:
        for about in "masks that differ by row", _FILTERED:
            masked = pair(about, random.normal(0, 2, (4, classes)))
            is_masked = random.permuted(np.tile(np.arange(classes) % 3 == 0, (4, 1)), axis=1)
            masked.teacher[is_masked] = mask
            masked.student[is_masked & (about != _FILTERED)] = mask
            yield masked
    yield pair(_NEAR, random.normal(0, 2, (2, 32_000)), 0.05)
    yield pair("flat rows", random.normal(0, 0.1, (2, 70_001)), 0.1)
    yield pair(_PEAKED, zipf(128_256, 2))
    yield top_at(-1, 262_144, 2)


def _log_softmax(logits: Array) -> Array:
    shifted = logits - logits.max(-1, keepdims=True)
    return np.asarray(shifted - np.log(np.exp(shifted).sum(-1, keepdims=True)))


def _draft(s: Setting, about: str, *args: Array) -> Draft:
    """The classes are the last axis unless the options say that they are the first."""
    is_first = s.options["axis"] in (0, -2)
    return Draft(about, tuple(np.ascontiguousarray(each.T) if is_first else each for each in args))


def _with_nan(draft: Draft) -> Draft:
    first, *others = draft.args
    first = first.copy()
    first[0, 0] = np.nan
    return Draft("a NaN", (first, *others), False)


def kl_div(s: Setting) -> Iterator[Draft]:
    def draft(about: str, x: Array, log_p: Array) -> Draft:
        return Draft(about, (x, log_p if s.options["log_target"] else np.exp(log_p)))

    for about, student, teacher in _pairs(s):
        if about not in (_LARGE, _NEGATIVE):  # An offset would not survive the log-softmax.
            x = _log_softmax(student)
            yield draft(about, np.where(np.isinf(x), -20, x), _log_softmax(teacher))
    for shape in (1, 1), (3, 7), (37, 1001):
        yield draft("rows that do not add up to 1", *-s.random.uniform(0, 5, (2, *shape)))
    yield draft("small probabilities", *-s.random.uniform(5, 60, (2, 3, 257)))
    yield draft("tiny probabilities", *-s.random.uniform(30, 70, (2, 3, 257)))
    yield _with_nan(draft("", *-s.random.uniform(0, 5, (2, 3, 7))))


def js_div(s: Setting) -> Iterator[Draft]:
    # A beta of 1 gives the reverse KL, which is infinite if only the teacher masks a class.
    is_reversed = s.options.get("beta") == 1
    return (_draft(s, *pair) for pair in _pairs(s) if not (is_reversed and pair.about == _FILTERED))


def kl_div_with_logits(s: Setting) -> Iterator[Draft]:
    yield from js_div(s)
    yield _with_nan(_draft(s, "", *s.random.normal(0, 1, (2, 3, 10))))


def entropy(s: Setting) -> Iterator[Draft]:
    pairs = (pair for pair in _pairs(s) if pair.about not in (_NEAR, _FAR, _FILTERED))
    return (_draft(s, about, teacher) for about, _, teacher in pairs)


def cross_entropy(s: Setting) -> Iterator[Draft]:
    ignored = s.options["ignore_index"]
    # Smoothing gives every class some of the target, so a logit of -inf would give a loss of inf.
    for about, student, _ in _pairs(s, -200 if s.options["label_smoothing"] else -np.inf):
        rows, classes = student.shape
        is_allowed = (student > -np.inf) & (np.arange(classes) != ignored)
        # The labels are in turn the top class, the last, a random one and the first.
        preferences = [student, np.arange(classes), s.random.random(student.shape)]
        preferences.append(-preferences[1])
        choices = [np.where(is_allowed, each, -np.inf).argmax(-1) for each in preferences]
        labels = np.choose(np.arange(rows) % 4, choices).astype(np.int64)
        about = {_NEAR: _ORDINARY, _FILTERED: _ORDINARY, _FAR: "wide rows"}.get(about, about)
        yield _draft(s, about, student, labels)
        if ignored is not None and about in (_ORDINARY, _PEAKED) and rows > 1:
            labels = np.where(np.arange(rows) % 3 == (about == _ORDINARY), ignored, labels)
            yield _draft(s, "ignored labels", student, labels)
    labels = np.full(3, 2 if ignored == 1 else 1, np.int64)
    yield _with_nan(_draft(s, "", s.random.normal(0, 1, (3, 10)), labels))


def sparse_kl_div(s: Setting) -> Iterator[Draft]:
    temperature = float(widened(s.options["temperature"]))
    for position, (about, student, teacher) in enumerate(_pairs(s)):
        k = min((5, 20, 33, 64)[position % 4], int(np.isfinite(teacher[0]).sum()) // 2)
        ranked = np.argsort(-teacher, axis=-1, kind="stable")[:, : k + 1].astype(np.int64)
        indices, unlisted = ranked[:, :k], ranked[:, k:]
        indices = s.random.permuted(indices, axis=1) if position % 3 == 0 else indices
        log_probs = np.take_along_axis(_log_softmax(teacher), indices, -1)
        # Leave both sides some mass outside the top k, as sound kernels disagree when it is tiny.
        log_probs -= np.log(np.maximum(np.exp(log_probs).sum(-1, keepdims=True) / 0.95, 1))
        lift = np.take_along_axis(_log_softmax(student / temperature), unlisted, -1) + 4
        lifted = np.take_along_axis(student, unlisted, -1) - temperature * np.minimum(lift, 0)
        np.put_along_axis(student, unlisted, lifted, -1)
        yield _draft(s, about, student, indices, log_probs)
        if about == _NEAR:
            is_padding = np.arange(k) >= k - 1 - np.arange(len(student))[:, None] % (k - 1)
            padded = np.where(is_padding, 0, indices), np.where(is_padding, -np.inf, log_probs)
            yield _draft(s, "padding", student, *padded)
