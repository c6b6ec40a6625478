"""Holds a kernel's result against the reference, one piece at a time.

Most elements of a sound half-precision result are the reference correctly rounded. One pass sets
those aside, and an allowance is worked out only for the rest.
"""

import numpy as np

from ._evidence import Elements, Evidence
from ._floats import (
    Array,
    format_of,
    overflowed,
    quick_ulps,
    rounded,
    spacing,
    ulps_beyond,
    widened,
)
from ._pieces import Index, positions_in
from ._reference import Reference
from ._standards import STANDARDS, CloseTolerance, Standards

_AT_ONCE = 2**14  # doubtful elements, whose many temporaries then stay in the cache


class Judge:
    def __init__(self, dtype: np.dtype[np.generic], close: CloseTolerance) -> None:
        self.dtype = dtype
        self.size = self.finite = self.excused = 0
        self.max_ulp = 0.0
        self.evidence = Evidence()
        self._standards = Standards(dtype, close)
        self._is_whole = dtype.kind in "biu"

    def verdicts(self) -> dict[str, bool]:
        if self._is_whole:  # The kit wants integers equal, whichever standard is named.
            return dict.fromkeys(STANDARDS, self.evidence.count == 0)
        return self._standards.verdicts(self.size, self.finite)

    def add(self, actual: Array, reference: Reference) -> None:
        """Judge a result. The positions of a second one follow on from the first's."""
        actual = actual.reshape(reference.terms.result_shape)
        is_wide = self.dtype == reference.terms.plan.precision == np.float64
        precision = np.float64 if is_wide else np.float32
        with np.errstate(all="ignore"):
            for index, exact in reference.pieces():
                piece = _Piece(actual[index], exact, reference, index, self.size, precision)
                (self._add_integers if self._is_whole else self._add_floats)(piece)
        self.size += actual.size

    def _add_integers(self, piece: "_Piece") -> None:
        self.finite += piece.actual.size
        if len(failed := np.flatnonzero(piece.actual != piece.exact)):
            distance = np.abs(widened(piece.actual[failed]) - widened(piece.exact[failed]))
            self.max_ulp = max(self.max_ulp, distance.max(), 1.0)
            self.evidence.add(failed, distance, np.zeros(len(failed)), piece.actual.size, piece.at)

    def _add_floats(self, piece: "_Piece") -> None:
        ulps = quick_ulps(piece.actual, piece.exact, *format_of(self.dtype.type))
        self.finite += ulps.size - int(np.count_nonzero(ulps < 0))
        is_settled = ulps < 0.5
        if (is_tie := ulps == 0.5).any():  # The golden is the even neighbour.
            bits = piece.actual.view(f"{piece.actual.dtype.byteorder}u{self.dtype.itemsize}")
            is_settled |= is_tie & (bits & 1 == 0)
        doubtful = np.flatnonzero(~is_settled)
        for start in range(0, len(doubtful), _AT_ONCE):
            chosen = doubtful[start : start + _AT_ONCE]
            self._add_doubtful(piece, chosen, ulps[chosen])
        if self.max_ulp < 0.5:
            ulps[doubtful] = 0
            self.max_ulp = ulps.max(initial=self.max_ulp)

    def _add_doubtful(self, piece: "_Piece", chosen: Array, ulps: Array) -> None:
        dtype = self.dtype.type
        actual, exact = widened(piece.actual[chosen]), piece.exact[chosen]
        if (is_odd := ~np.isfinite(ulps)).any():
            ulps[is_odd] = ulps_beyond(actual[is_odd], exact[is_odd], dtype)
            self.finite -= int(np.count_nonzero(~np.isfinite(actual)))
        if len(suspect := np.flatnonzero(ulps > 0.5)):
            excused = suspect[
                self._hold_to_allowance(piece, chosen[suspect], actual[suspect], exact[suspect])
            ]
            self.excused += len(excused)
            actual[excused] = exact[excused] = ulps[excused] = 0
        self.max_ulp = ulps.max(initial=self.max_ulp)
        self._standards.add(actual, widened(rounded(exact, dtype)))

    def _hold_to_allowance(
        self, piece: "_Piece", chosen: Array, actual: Array, exact: Array
    ) -> Array:
        """Note which of the chosen elements fail, and return which are excused."""
        dtype = self.dtype.type
        error, is_open = piece.allowance(chosen)
        furthest = exact + np.copysign(error, exact)
        # In ULPs, because half of float64's smallest one is no float64.
        ulp = spacing(furthest, dtype)
        excess = (np.abs(actual - exact) / ulp) / (error / ulp + 0.5)
        is_excused = np.zeros(len(chosen), bool)
        if not np.isfinite(excess).all():
            limit = overflowed(furthest, dtype)
            may_overflow = np.isfinite(exact) & ~np.isfinite(limit)
            overflows = may_overflow & ((actual == limit) | (np.isnan(actual) & np.isnan(limit)))
            is_excused = is_open & ~np.isfinite(actual) & ~np.isnan(exact) & ~overflows
            excess = np.where(overflows | is_excused, 0, np.where(np.isnan(excess), np.inf, excess))
        if (fails := excess > 1).any():
            allowed = (error + ulp / 2)[fails]
            self.evidence.add(chosen[fails], excess[fails], allowed, piece.actual.size, piece.at)
        return is_excused


class _Piece:
    """A box of the result, flattened."""

    def __init__(
        self,
        actual: Array,
        exact: Array,
        reference: Reference,
        index: Index,
        offset: int,
        precision: type,
    ) -> None:
        self.actual, self.exact = actual.reshape(-1), exact.reshape(-1)
        self.reference, self.index, self._offset = reference, index, offset
        self.allowance = reference.allowances(index, exact, precision)

    def at(self, chosen: Array) -> Elements:
        positions = positions_in(self.reference.terms.result_shape, self.index, chosen)
        return Elements(
            positions + self._offset,
            self.actual[chosen],
            self.exact[chosen],
            self.reference.inputs_at(self.index, chosen),
        )
