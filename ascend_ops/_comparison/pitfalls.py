"""Samples rows for mistakes that the results hide: rounded logits, unshifted labels, and others."""

import dataclasses
import operator
from typing import Any, NamedTuple, SupportsIndex, TypeVar

import numpy as np

from .._adapters.dispatch import to_numpy
from .._backward import backward
from .._core.call import cast
from .._core.libraries import library_of
from .._logits import cross_entropy_with_logits
from .measured import NO_TOP, UNSEEN, Array, MeasuredRows

Rows = TypeVar("Rows", bound=MeasuredRows)

_FRACTION_BITS = {"float16": 10, "bfloat16": 7, "float8_e4m3fn": 3, "float8_e5m2": 2}
_EXPONENT_OF_FLOAT32, _LARGEST_EXPONENT = 0x7F800000, 0x7F000000
_ELEMENTS_AT_ONCE = 2**17
# A shift of the labels shows in any stretch of the text, so the first rows will do.
_ROWS_FOR_SHIFTS = 1024
_ROWS_FOR_TOPS = 8
# If this many logits all fit a half type exactly, they were rounded to it.
_ENOUGH_LOGITS = 64
# The cap on one row's gain from shifting its label, in nats, so that no masked class dominates.
_LARGEST_GAIN = 30


class Labels(NamedTuple):
    """The labels of the whole input, flattened."""

    values: Array
    ignored: int | None


def look_in_arguments(
    found: Rows,
    logits: Any,
    target_logits: Any,
    labels: Any,
    ignore_index: SupportsIndex | None,
    axis: int,
) -> Rows:
    """Do `look_for` on the arguments of a call of `compare_logits` that has succeeded."""
    pair = [_array("logits", logits), _array("target_logits", target_logits)]
    # Sampling a Dask array computes whole blocks again, so do it only for labels or a narrow dtype.
    has_cause = labels is not None or any(each.dtype.name in _FRACTION_BITS for each in pair)
    if not len(found.kl) or ("dask" in map(library_of, pair) and not has_cause):
        return found
    # Only a Dask array can have a size that is not known yet.
    pair = [each.copy().compute_chunk_sizes() if np.isnan(each.size) else each for each in pair]
    shape = np.broadcast_shapes(*(each.shape for each in pair))
    if 0 in shape:
        return found
    # The new axis gives a lone row an index.
    model, reference = (np.moveaxis(np.broadcast_to(each, shape), axis, -1)[None] for each in pair)
    if labels is not None:
        ignored = None if ignore_index is None else operator.index(ignore_index)
        labels = Labels(np.asarray(_array("labels", labels)).reshape(-1), ignored)
    return look_for(found, model, reference, labels)


def _array(name: str, value: Any) -> Any:
    return value if library_of(value) == "dask" else np.asarray(to_numpy(name, value))


def _fraction_bits(logits: Any, rows: Array) -> int | None:
    """Tell to how many bits the logits were rounded, even if they have been widened since."""
    if logits.dtype.name in _FRACTION_BITS or library_of(logits) == "dask":
        return _FRACTION_BITS.get(logits.dtype.name)
    sample = _pick(logits[..., :_ENOUGH_LOGITS], rows[:_ENOUGH_LOGITS]).astype(np.float64)
    in_use = int(np.bitwise_or.reduce(sample.view(np.uint64), axis=None))
    bits = f"{in_use:064b}"[12:].rfind("1") + 1  # The sign and the exponent come first.
    is_half = bits in (_FRACTION_BITS["bfloat16"], _FRACTION_BITS["float16"])
    return bits if is_half and sample.size >= _ENOUGH_LOGITS else None


def look_for(
    found: Rows,
    model: Any,
    reference: Any,
    labels: Labels | None,
    rows_before: int = 0,
    counted_before: int = 0,
) -> Rows:
    """Sample a batch's rows for pitfalls, and return `found` with those samples added.

    The classes are the last axis. `rows_before` rows came in earlier batches, and `counted_before`
    of them were kept. With these, the same rows are sampled however the input is cut.
    """
    samples: dict[str, Any] = {"_reference_tops": _tops(found, reference, counted_before)}
    sides = [(each, _fraction_bits(each, found._indices)) for each in (model, reference)]
    if rounded := [(logits, bits) for logits, bits in sides if bits]:
        chosen, weights = _spread_sample(counted_before, len(found.kl), model.shape[-1])
        added = sum(_rounding_kl(each, bits, found._indices[chosen]) for each, bits in rounded)
        samples["_rounding"] = np.column_stack([added, weights])
    first = found._indices[: max(_ROWS_FOR_SHIFTS - counted_before, 0)]
    if labels is not None and len(first):
        samples["_shift_gains"] = _shift_gains(reference, first, labels, rows_before)
    return dataclasses.replace(found, **samples)


def _tops(found: MeasuredRows, reference: Any, counted_before: int) -> Array:
    """Return the reference's top class for the first few rows, and the first whose KL is NaN.

    They show whether two comparisons share a reference, and whether the NaN is the reference's.
    """
    tops = np.full(len(found.kl), UNSEEN, np.int32)
    first = np.arange(min(_ROWS_FOR_TOPS - counted_before, len(tops)))
    if len(seen := np.append(first, np.flatnonzero(np.isnan(found.kl))[:1])):
        rows = cast(np.ascontiguousarray(_pick(reference, found._indices[seen])), found.kl.dtype)
        tops[seen] = np.where(np.isfinite(rows.max(-1)), rows.argmax(-1), NO_TOP)
    return tops


def _spread_sample(first: int, count: int, classes: int) -> tuple[Array, Array]:
    """Choose among `count` rows from row `first`, and say how many rows each stands for.

    The gaps widen steadily, so the sample grows as the square root of the rows, needs no knowledge
    of how many will follow, and cannot fall into step with the sequences. Short rows are cheap, so
    more of them are taken.
    """
    per_gap = 1 + _ELEMENTS_AT_ONCE // classes  # this many are taken before the gap grows by 1
    rows = np.arange(first, first + count)
    # Gaps of g begin at row per_gap * g * (g - 1) / 2.
    gaps = ((1 + np.sqrt(1 + 8 * (rows // per_gap))) / 2).astype(np.int64)
    chosen = np.flatnonzero((rows - per_gap * gaps * (gaps - 1) // 2) % gaps == 0)
    return chosen, gaps[chosen]


def _pick(logits: Any, rows: Array, *classes: Array) -> Array:
    index = (*np.unravel_index(rows, logits.shape[:-1]), *classes)
    return np.asarray(logits.vindex[index] if library_of(logits) == "dask" else logits[index])


def _rounding_kl(logits: Any, fraction_bits: int, rows: Array) -> Array:
    """Estimate the KL that rounding has added to each row.

    Rounding is noise of variance ulp^2 / 12 in each logit. A little noise in a logit adds half its
    variance times p (1 - p) to the KL.
    """
    added = np.empty(len(rows))
    step = max(_ELEMENTS_AT_ONCE // logits.shape[-1], 1)
    for start in range(0, len(rows), step):
        x = cast(np.ascontiguousarray(_pick(logits, rows[start : start + step])), np.float32)
        # This gradient is p, but p - 1 at the label.
        labels = np.zeros(len(x), np.intp)
        p = backward(cross_entropy_with_logits, 1.0, x, labels, "sum")["logits"]
        p[:, 0] += 1
        # Keep only the power of two in x, of which an ulp is a fixed share. For -inf it is made
        # finite, so that multiplying by a p of 0 gives 0.
        bits = x.view(np.int32)
        bits &= _EXPONENT_OF_FLOAT32
        bits.clip(0, _LARGEST_EXPONENT, bits)
        with np.errstate(all="ignore"):
            p *= x
            x -= p  # Now p * x is the original p (1 - p) x^2.
            added[start : start + step] = np.einsum("ij,ij->i", p, x)
    return added / (24 << 2 * fraction_bits)


def _shift_gains(reference: Any, rows: Array, labels: Labels, rows_before: int) -> Array:
    """Return how far each row's log-loss would fall with the next row's label, and the previous.

    NaN stands where there is no such label.
    """
    places = (rows + rows_before)[:, None] + np.array([0, 1, -1])
    classes = labels.values.take(places, mode="clip").astype(np.float64)
    exists = (places >= 0) & (places < len(labels.values)) & (classes != labels.ignored)
    exists &= (classes >= 0) & (classes < reference.shape[-1])
    picked = _pick(reference, rows.repeat(3), np.where(exists, classes, 0).astype(np.intp).ravel())
    logits = np.where(exists, picked.astype(np.float64).reshape(-1, 3), np.nan)
    with np.errstate(all="ignore"):
        return np.asarray((logits[:, 1:] - logits[:, :1]).clip(-_LARGEST_GAIN, _LARGEST_GAIN))
