"""Says what the failures have in common, which often names the bug."""

from collections.abc import Iterator

import numpy as np

from .._core.pieces import Shape
from ._evidence import Elements, Evidence
from ._floats import Array, are_same, format_of, rounded, widened

# A pattern is reported if failures that fell at random would show it less often than this.
_CHANCE = 1e-3
_PERIODS = (*range(2, 1025), *(2**power for power in range(11, 21)))


def diagnose(
    evidence: Evidence, shape: Shape, dtype: np.dtype[np.generic], input_names: list[str]
) -> list[str]:
    failures = evidence.failures.elements()
    size = int(np.prod(shape))
    with np.errstate(all="ignore"):
        # A tail or a band along an axis often implies a stretch, and a stretch a period. So a later
        # pattern is reported only if no earlier one was found.
        places = [*_tail(evidence, size), *_along_axes(failures.positions, shape)]
        places = places or [*_stretch(evidence, size)] or [*_period(failures.positions)]
        inputs = [*_inputs(failures, evidence.neighbours.elements(), input_names)]
        return [*places, *inputs, *_values(failures, dtype, size)]


def _is_unlikely(share: float, count: int, tries: float = 1) -> bool:
    """Whether `count` random failures would hardly all fall within a given share of the places."""
    return share <= 0.5 and tries * share**count < _CHANCE


def _tail(evidence: Evidence, size: int) -> Iterator[str]:
    count, tail = evidence.count, size - evidence.first
    reaches_end = size - evidence.last <= tail / 2
    if count == size > 1:
        yield "every element fails"
    elif count == tail < size or (reaches_end and _is_unlikely(tail / size, count)):
        yield f"all are among the last {tail:,} elements" if tail > 1 else "it is the last element"


def _stretch(evidence: Evidence, size: int) -> Iterator[str]:
    count, first, last = evidence.count, evidence.first, evidence.last
    span = last - first + 1
    if count > 1 and (count == span or _is_unlikely(span / size, count - 1, count)):
        yield f"all lie in one stretch, from flat position {first:,} to {last:,}"


def _along_axes(positions: Array, shape: Shape) -> Iterator[str]:
    long_axes = [axis for axis, size in enumerate(shape) if size > 1]
    if len(long_axes) < 2:
        return
    for axis in long_axes:
        places = np.unravel_index(positions, shape)[axis]
        low, high = int(places.min()), int(places.max())
        noun = "column" if axis == long_axes[-1] else "row"
        if not _is_unlikely((high - low + 1) / shape[axis], len(places) - 1):
            continue
        if low == high:
            yield f"all are in one {noun}: index {low} along axis {axis}"
        elif high == shape[axis] - 1:
            yield f"all are in the last {high - low + 1:,} {noun}s along axis {axis}"
        else:
            yield f"all are in {noun}s {low:,} to {high:,} along axis {axis}"


def _period(positions: Array) -> Iterator[str]:
    best = None
    for period in _PERIODS:
        if 2 * period > np.ptp(positions):
            break
        residues = np.unique(positions % period)
        # The shortest window that holds them all starts after the widest gap, and may wrap around.
        gaps = np.diff(residues, prepend=residues[-1] - period)
        width = period - int(gaps.max()) + 1
        is_narrower = best is None or width / period < best[1] / best[0]
        if is_narrower and _is_unlikely(width / period, len(positions) - 1, len(_PERIODS)):
            best = period, width, int(residues[gaps.argmax()])
    if best:
        period, width, start = best
        offsets = f"offsets {start} to {(start + width - 1) % period}"
        yield (
            f"they repeat with a period of {period:,} elements, "
            f"at {offsets if width > 1 else f'offset {start}'}"
        )


def _inputs(failures: Elements, neighbours: Elements, names: list[str]) -> Iterator[str]:
    for name, failed, passed in zip(names, failures.inputs, neighbours.inputs, strict=False):
        special = np.unique(failed)
        if len(special) <= 3 and np.all(~np.isfinite(special) | (special == 0)):
            if np.mean(np.isin(passed, special) | np.isnan(passed)) <= 0.5:
                yield f"{name} holds a special value at each: {', '.join(map(str, special))}"
            continue
        failed = np.sort(failed)
        low, high = failed[0], failed[-1]
        if np.isnan(high) or len(failed) < 3:
            continue
        inside = np.mean((passed >= low) & (passed <= high))
        # The share of passing elements whose input lies between each failure's and the next's.
        between = np.diff(np.searchsorted(np.sort(passed), failed)) / len(passed)
        if _is_unlikely(inside, len(failed) - 2, len(failed) * len(names)):
            yield f"{name} is in the range [{low:.4g}, {high:.4g}] at each"
        elif _is_unlikely(1 - between.max(), len(failed) - 2, len(failed) * len(names)):
            left, right = failed[between.argmax() :][:2]
            yield f"{name} is outside the range ({left:.4g}, {right:.4g}) at each"


def _values(failures: Elements, dtype: np.dtype[np.generic], size: int) -> Iterator[str]:
    _, actual, expected, _ = failures
    count, ratios = len(actual), actual / expected
    factor = np.median(ratios)
    if np.isnan(expected).all():
        yield "a special value is lost: NaN was expected at each"
    elif np.isinf(expected).all() and np.all(actual == -expected):
        yield "each is an infinity of the wrong sign"
    elif not np.isfinite(expected).any():
        yield "a special value is lost: an infinity or NaN was expected at each"
    elif not np.isfinite(actual).any():
        yield "each holds a special value, an infinity or NaN, that was not expected"
    elif np.all(actual == 0):
        yield "each holds 0, as if it had not been written"
    elif dtype.kind in "biu":
        return
    elif _is_constant(ratios, -1, dtype):
        yield "each has the wrong sign"
    elif (narrow := _narrower_dtype(actual, dtype)) and count >= 8:
        yield f"each is a {narrow} value: if the kernel wrote {narrow}, pass it in that dtype"
    elif count >= min(size, 3) and _is_constant(ratios, factor, dtype):
        yield f"the values are {factor:.6g} times those expected"
    elif _is_unlikely(0.5, count - 1):
        sides = {
            "too high": actual > expected,
            "too low": actual < expected,
            "too near zero": np.abs(actual) < np.abs(expected),
            "too far from zero": np.abs(actual) > np.abs(expected),
        }
        yield from [f"the errors have one sign: each is {s}" for s in sides if sides[s].all()][:1]
        if np.all(expected < 0) or np.all(expected > 0):
            yield f"each expected value has a {'minus' if expected[0] < 0 else 'plus'} sign"


def _is_constant(ratios: Array, factor: float, dtype: np.dtype[np.generic]) -> bool:
    """Whether most ratios are one factor, give or take far less than its distance from 1."""
    spread = np.quantile(np.abs(ratios / factor - 1), 0.9)
    return bool(spread <= min(abs(1 / factor - 1) / 4, max(format_of(dtype.type).epsilon, 1e-4)))


def _narrower_dtype(values: Array, dtype: np.dtype[np.generic]) -> str | None:
    for name in ("bfloat16", "float16", "float32"):
        narrow = np.dtype(name)
        is_narrower = narrow.itemsize < dtype.itemsize and len(np.unique(values)) > 4
        if is_narrower and are_same(widened(rounded(values, narrow.type)), values).all():
            return name
    return None
