"""Says what the failures have in common, which often names the bug.

A finding holds for every failure, and is given only if chance would hardly have produced it.
Failures come in clumps, such as a whole row, so chance is reckoned from distinct places or values.
"""

import decimal
import math
from collections.abc import Iterator

import numpy as np

from ._evidence import MODULI, Evidence
from ._floats import Array

# A pattern is reported if failures that fell at random would show it less often than this.
_CHANCE = 1e-3
_STRETCHES = 32  # The tail is cut into this many, and a stretch's failures count as one.
_PERIODS = {
    period: modulus
    for modulus in MODULI
    for period in (*range(2, 1025), *(2**power for power in range(11, 17)))
    if modulus % period == 0
}


def diagnose(
    evidence: Evidence, dtype: np.dtype[np.generic], input_names: list[str], classes: int
) -> list[str]:
    with np.errstate(all="ignore"):
        # Report only the first kind of pattern found, as it often implies the later ones.
        places = (
            [*_roles(evidence, classes)]
            or [*_tail(evidence), *_along_axes(evidence)]
            or [*_stretch(evidence)]
            or [*_period(evidence)]
        )
        return [*places, *_inputs(evidence, input_names), *_values(evidence, dtype)]


def _is_unlikely(share: float, count: int, tries: float = 1) -> bool:
    """Whether `count` random failures would hardly all fall within a given share of the places."""
    return share <= 0.5 and count > 0 and tries * share**count < _CHANCE


def _roles(evidence: Evidence, classes: int) -> Iterator[str]:
    if "left out" in evidence.traits:
        yield "all are in ignored rows, where 0 is expected" if classes else "all are masked out"
    elif "at label" in evidence.traits and _is_unlikely(1 / classes, evidence.count):
        yield "all are in the label's column"


def _tail(evidence: Evidence) -> Iterator[str]:
    size, count = math.prod(evidence.shape), evidence.count
    tail = size - int(evidence.positions.low)
    reaches_end = size - 1 - evidence.positions.high <= tail / 2
    # The first failure defines the tail's start, so it is evidence only if the whole tail fails.
    stretches = np.unique((size - 1 - evidence.failures.columns()[0]) * _STRETCHES // tail)
    if count == size > 1:
        yield "every element fails"
    elif reaches_end and _is_unlikely(tail / size, count if count == tail else len(stretches) - 1):
        yield f"all are among the last {tail:,} elements" if tail > 1 else "it is the last element"


def _stretch(evidence: Evidence) -> Iterator[str]:
    count, first, last = evidence.count, int(evidence.positions.low), int(evidence.positions.high)
    span = last - first + 1
    if 2 * count >= span and _is_unlikely(span / math.prod(evidence.shape), count - 1, count):
        yield f"all lie in one stretch, from flat position {first:,} to {last:,}"


def _along_axes(evidence: Evidence) -> Iterator[str]:
    shape = evidence.shape
    long_axes = [axis for axis, size in enumerate(shape) if size > 1]
    if len(long_axes) < 2:
        return
    for axis in long_axes:
        low, high = int(evidence.places[axis].low), int(evidence.places[axis].high)
        distinct = len(np.unique(np.unravel_index(evidence.failures.columns()[0], shape)[axis]))
        witnesses = evidence.count if distinct == high - low + 1 else distinct
        if not _is_unlikely((high - low + 1) / shape[axis], witnesses - 1):
            continue
        noun = "column" if axis == long_axes[-1] else "row"
        if low == high:
            yield f"all are in one {noun}: index {low} along axis {axis}"
        elif high == shape[axis] - 1:
            yield f"all are in the last {high - low + 1:,} {noun}s along axis {axis}"
        else:
            yield f"all are in {noun}s {low:,} to {high:,} along axis {axis}"


def _period(evidence: Evidence) -> Iterator[str]:
    span = evidence.positions.high - evidence.positions.low
    found = []
    for period, modulus in _PERIODS.items():
        residues = np.flatnonzero(evidence.residues[modulus].reshape(-1, period).any(0))
        # The shortest window that holds them all starts after the widest gap, and may wrap around.
        gaps = np.diff(residues, prepend=residues[-1] - period)
        width, repeats = period - int(gaps.max()) + 1, int(span // period)
        fills_windows = evidence.count > 0.6 * width * (repeats + 1)
        if fills_windows and repeats >= 3 and _is_unlikely(width / period, repeats, len(_PERIODS)):
            found.append((width / period, period, width, int(residues[gaps.argmax()])))
    if found:
        _, period, width, start = min(found)
        offsets = f"offsets {start} to {(start + width - 1) % period}"
        yield (
            f"they repeat with a period of {period:,} elements, "
            f"at {offsets if width > 1 else f'offset {start}'}"
        )


def _inputs(evidence: Evidence, names: list[str]) -> Iterator[str]:
    samples = evidence.failures.columns()[2], evidence.neighbours.columns()[2]
    for name, seen, failed, passed in zip(names, evidence.inputs, *samples, strict=False):
        if not len(passed):
            continue
        if seen.specials is not None:
            is_alike = np.isin(passed, seen.specials) | np.isnan(passed)
            if _is_unlikely(is_alike.mean(), evidence.count):
                yield f"{name} holds a special value at each: {', '.join(map(str, seen.specials))}"
            continue
        distinct = len(np.unique(failed))
        if np.isnan(seen.high) or distinct < 3:
            continue
        witnesses, tries, passed = distinct - 2, distinct * len(names), np.sort(passed)
        if _is_unlikely(float(_share_between(passed, seen.low, seen.high)), witnesses, tries):
            yield f"{name} is in the range [{_below(seen.low)}, {_above(seen.high)}] at each"
            continue
        lefts, rights = seen.gaps()
        shares = _share_between(passed, lefts, rights)
        if len(shares) and _is_unlikely(1 - shares.max(), witnesses, tries):
            left, right = lefts[shares.argmax()], rights[shares.argmax()]
            yield f"{name} is outside the range ({_above(left)}, {_below(right)}) at each"


def _share_between(ordered: Array, low: Array | float, high: Array | float) -> Array:
    """Estimate the share of values in a range. Adding 1 keeps a small sample from giving 0."""
    count = np.searchsorted(ordered, high, "right") - np.searchsorted(ordered, low)
    return np.asarray((count + 1) / (len(ordered) + 2))


def _below(value: float) -> str:
    return f"{float(decimal.Context(4, decimal.ROUND_FLOOR).create_decimal(float(value))):.4g}"


def _above(value: float) -> str:
    return f"{float(decimal.Context(4, decimal.ROUND_CEILING).create_decimal(float(value))):.4g}"


_SPECIAL_FINDINGS = {
    "NaN expected": "a special value is lost: NaN was expected at each",
    "opposite infinity": "each is an infinity of the wrong sign",
    "special expected": "a special value is lost: an infinity or NaN was expected at each",
    "special": "each holds a special value, an infinity or NaN, that was not expected",
    "zero": "each holds 0",
}


def _values(evidence: Evidence, dtype: np.dtype[np.generic]) -> Iterator[str]:
    traits, distinct = evidence.traits, len(np.unique(evidence.failures.columns()[1]))
    specials = [finding for trait, finding in _SPECIAL_FINDINGS.items() if trait in traits]
    if specials or dtype.kind in "biu":
        yield from specials[:1]
        return
    floats = [name for name in ("bfloat16", "float16", "float32") if name in traits]
    narrower = [name for name in floats if np.dtype(name).itemsize < dtype.itemsize]
    factor = _common_factor(*evidence.factors)
    if factor == -1:
        yield "each has the wrong sign"
    elif factor is not None and distinct >= 3:
        yield f"the values are {factor!r} times those expected"
    elif narrower and distinct >= 8:
        name = narrower[0]
        yield f"each is a {name} value: if the kernel wrote {name}, pass it in that dtype"
    elif _is_unlikely(0.5, distinct - 1, 2):
        sides = [side for side in traits if side.startswith("too ")]
        yield from (f"the errors have one sign: each is {side}" for side in sides[:1])


def _common_factor(low: float, high: float) -> float | None:
    """Return the number with fewest digits in an interval that is narrow and far from 0 and 1."""
    middle = (low + high) / 2
    if not 0 <= high - low < min(abs(middle - 1), abs(middle)) / 8:
        return None
    roundings = (float(f"{middle:.{digits}g}") for digits in range(1, 18))
    return next(factor for factor in roundings if low <= factor <= high)
