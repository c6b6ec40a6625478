"""How far a sound kernel's additions can move a sum, given its terms.

The order of the additions is unknown. The worst sound order keeps a few long running totals, and
these err in two ways. Roundings that are unrelated make a random *walk*. Terms that are equal, or
smaller than a total's ULP, all round the same way, and make a *drift*.

This is a model, not a bound. Its bare numeric factors are safety margins, which `make accuracy`
checks against the sound kernels of tests/checking/collection/.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np

from .._core.pieces import Shape
from ._floats import Array, unit_roundoff

_FEW_TERMS = 16  # So few terms get the worst-case bound.
_ONE_TOTAL_UP_TO = 4096  # terms
_FEWEST_TOTALS = 8  # for a longer sum
_LONGEST_RUN = 2**15  # the most terms in one running total
SMALLEST_BLOCK = 16


def summing_error(
    parts: Iterable[Array], axes: Shape, count: int, size: Array, largest: Array, precision: type
) -> Array:
    """Return the error of sums of `count` terms each, which `parts` hold between them along `axes`.

    `size` is the sum of the terms' magnitudes, and `largest` the greatest of those.
    """
    u = unit_roundoff(precision)
    if count <= _FEW_TERMS:
        return max(count - 1, 0) * u * size
    along: dict[str, Any] = {"axis": axes, "keepdims": True}
    # Scaling by a power of two changes no rounding, and keeps what follows in range.
    unit = _power_of_two_below(size)
    size, largest = size / unit, largest / unit
    totals = max(min(max(count / _ONE_TOTAL_UP_TO, 1), _FEWEST_TOTALS), count / _LONGEST_RUN)
    levels = _levels_of_a_running_total(size, largest, totals)
    per_ulp: Array = (1 / (2 * u * levels)).astype(precision)

    # `felt` counts the terms that are large enough to move a total. `residues` adds up, in ULPs,
    # what a total at each of the `levels` would round off the terms.
    felt, residues = np.zeros(size.shape), np.zeros(levels.shape)
    for part in parts:
        # Ones, such as a softmax has at every maximum, are added exactly.
        terms: Array = (part / unit).astype(precision, copy=False)
        terms[part == 1] = 0
        ulps, whole_ulps = np.abs(terms), np.empty_like(terms)
        felt += ulps.clip(0, u, out=ulps).sum(**along) / u  # A tiny term cannot do much harm.
        for residue, scale in zip(residues, per_ulp, strict=True):
            # What a total loses of a term depends only on the total's ULP, so it can be measured.
            np.multiply(terms, scale, out=ulps)
            ulps -= np.rint(ulps, out=whole_ulps)
            residue += ulps.sum(**along)

    # Only some totals can reach a level above the average, so its drift is scaled to their share.
    drifts = residues * 2 * u * np.minimum(levels, size / totals)
    # A kernel may sum small blocks first, and add those sums to one total. A term reaches that
    # total unchanged if no other in its block is felt, and `alone` is the share of such terms.
    alone = np.minimum(count / SMALLEST_BLOCK / np.maximum(felt, 1), 1)
    drift = np.hypot(2 * np.sqrt(np.square(drifts).sum(0)), alone * residues[0] * 2 * u * levels[0])
    # At the very worst, each addition loses half a ULP of a total that grows evenly.
    drift = np.minimum(drift, count / totals * u * (size / 2 + largest))
    # After n additions to a total that grows evenly, the standard deviation is sqrt(n) u / 4 of the
    # total, and five are allowed. Errors average out over several totals, except in one that holds
    # the largest term from the start.
    even_share = max(1 / totals**2, min(1 / SMALLEST_BLOCK, 1 / totals))
    even = 1.25 * size * np.sqrt(felt * even_share + np.minimum(felt + 1, _FEWEST_TOTALS))
    walk = u * (even + 1.75 * largest * np.sqrt(felt * np.maximum(1 / totals, alone)))
    return np.asarray(np.where(size > 0, np.hypot(walk, drift) * unit, 0), unit.dtype)


def _levels_of_a_running_total(size: Array, largest: Array, totals: float) -> Array:
    """Return, along a new first axis, some values that a running total passes through.

    The first two, a high one and a low one, are powers of two. Their ULPs are those of a kernel
    with these very terms. The others stand for kernels whose terms have another scale, as in an
    online softmax.
    """
    average = size / totals
    highest = np.minimum(average + 2 * largest, size)
    between = [highest * (0.6 * average / highest) ** (step / 3) for step in range(4)]
    return np.array([_power_of_two_below(highest), _power_of_two_below(average) / 2, *between])


def _power_of_two_below(values: Array) -> Array:
    return np.asarray(np.ldexp(np.full_like(values, 0.5), np.frexp(values)[1]))
