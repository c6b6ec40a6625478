"""Holds a kernel's result against the reference, one piece at a time.

Most elements of a sound half-precision result are the reference correctly rounded. A few cheap steps
set those aside, and an allowance is worked out only for the rest.
"""

import numpy as np

from ._evidence import Elements, Evidence
from ._floats import Array, overflowed, rounded, spacing, ulps_beyond, widened
from ._pieces import Index, positions_in
from ._reference import Reference
from ._standards import STANDARDS, CloseTolerance, Standards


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
        with np.errstate(all="ignore"):
            for index, exact in reference.pieces():
                piece = _Piece(actual[index], exact, reference, index, self.size)
                (self._add_integers if self._is_whole else self._add_floats)(piece)
        self.size += actual.size

    def _add_integers(self, piece: "_Piece") -> None:
        self.finite += piece.actual.size
        if len(failed := np.flatnonzero(piece.actual != piece.exact)):
            distance = np.abs(widened(piece.actual[failed]) - widened(piece.exact[failed]))
            self.max_ulp = max(self.max_ulp, distance.max(), 1.0)
            self.evidence.add(failed, distance, np.zeros(len(failed)), piece.actual.size, piece.at)

    def _add_floats(self, piece: "_Piece") -> None:
        dtype = self.dtype.type
        doubtful, actual, exact, ulps = self._screen(widened(piece.actual), piece.exact)
        is_excused = np.zeros(len(doubtful), bool)
        if len(suspect := np.flatnonzero(ulps > 0.5)):
            is_excused[suspect] = self._hold_to_allowance(
                piece, doubtful[suspect], actual[suspect], exact[suspect]
            )
        if is_excused.any():
            self.excused += int(is_excused.sum())
            actual, exact, ulps = actual[~is_excused], exact[~is_excused], ulps[~is_excused]
        self.max_ulp = ulps.max(initial=self.max_ulp)
        self._standards.add(actual, widened(rounded(exact, dtype)))

    def _screen(self, actual: Array, exact: Array) -> tuple[Array, Array, Array, Array]:
        """Return the positions that may not be correctly rounded, both values there, and ULPs."""
        dtype = self.dtype.type
        ulps = np.subtract(actual, exact)
        np.abs(ulps, out=ulps)
        ulps /= spacing(exact, dtype)
        is_settled = ulps < 0.5
        finite = int(np.count_nonzero(np.isfinite(actual)))
        self.finite += finite
        if finite < actual.size:
            is_settled |= (actual == exact) | (np.isnan(actual) & np.isnan(exact))
        doubtful = np.flatnonzero(~is_settled)
        found = ulps[doubtful]
        if self.max_ulp < 0.5:
            ulps[doubtful] = 0
            self.max_ulp = np.fmax.reduce(ulps, initial=self.max_ulp)
        actual, exact = actual[doubtful], exact[doubtful]
        if (is_odd := ~np.isfinite(found)).any():
            found[is_odd] = ulps_beyond(actual[is_odd], exact[is_odd], dtype)
        return doubtful, actual, exact, found

    def _hold_to_allowance(
        self, piece: "_Piece", chosen: Array, actual: Array, exact: Array
    ) -> Array:
        """Note which of the chosen elements fail, and return which are excused."""
        dtype = self.dtype.type
        reference = piece.reference
        is_wide = dtype is np.float64 and reference.terms.plan.precision == np.float64
        error, is_open = reference.allowance(
            piece.index, piece.shaped_exact, chosen, np.float64 if is_wide else np.float32
        )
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
        self, actual: Array, exact: Array, reference: Reference, index: Index, offset: int
    ) -> None:
        self.actual, self.exact, self.shaped_exact = actual.reshape(-1), exact.reshape(-1), exact
        self.reference, self.index, self._offset = reference, index, offset

    def at(self, chosen: Array) -> Elements:
        positions = positions_in(self.reference.terms.result_shape, self.index, chosen)
        return Elements(
            positions + self._offset,
            self.actual[chosen],
            self.exact[chosen],
            self.reference.inputs_at(self.index, chosen),
        )
