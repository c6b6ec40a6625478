"""Compares a kernel's result with the reference, one piece at a time.

Most elements of a sound half-precision result are the reference correctly rounded. One pass sets
those aside, and the allowance (the error that an element may have) is worked out only for the rest.
"""

import numpy as np

from .._core.pieces import SMALL_PIECE, Index, positions_in
from ._evidence import Elements, Evidence
from ._floats import (
    Array,
    are_same,
    format_of,
    overflowed,
    quick_ulps,
    rounded,
    spacing,
    ulps_beyond,
    widened,
)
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

    def shortfalls(self) -> dict[str, str]:
        """Say how the result misses each of CANN's standards, with "" for one that it meets."""
        if self._is_whole:  # CANN's test kit wants integers equal, under every standard.
            return dict.fromkeys(STANDARDS, "integers differ" if self.evidence.count else "")
        return self._standards.shortfalls(self.size, self.finite)

    def add(self, actual: Array, reference: Reference) -> None:
        """Judge one array. If several are added, their flat positions follow one another."""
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
        if (is_tie := ulps == 0.5).any():  # A tie is correctly rounded only if it went to even.
            bits = piece.actual.view(f"{piece.actual.dtype.byteorder}u{self.dtype.itemsize}")
            is_settled |= is_tie & (bits & 1 == 0)
        doubtful = np.flatnonzero(~is_settled)
        for start in range(0, len(doubtful), SMALL_PIECE):
            chosen = doubtful[start : start + SMALL_PIECE]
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
        """Record which chosen elements fail, and return which are excused.

        An element is excused if it misses the reference but matches one of `Allowance.others`.
        """
        error, others = piece.allowance(chosen)
        excess, allowed = self._excess(actual, exact, error)
        is_excused = np.zeros(len(chosen), bool)
        if len(beyond := np.flatnonzero((excess > 1) & ~np.isnan(exact))):
            for other in others:
                at_other, _ = self._excess(actual[beyond], other[beyond], error[beyond])
                is_excused[beyond] |= at_other <= 1
        if (fails := (excess > 1) & ~is_excused).any():
            self.evidence.add(
                chosen[fails], excess[fails], allowed[fails], piece.actual.size, piece.at
            )
        return is_excused

    def _excess(self, actual: Array, exact: Array, error: Array) -> tuple[Array, Array]:
        """Return each distance divided by the distance allowed, and the distance allowed.

        The distance allowed is `error` plus half an ULP for the last rounding.
        """
        furthest = exact + np.copysign(error, exact)
        ulp = spacing(furthest, self.dtype.type)
        # The division is done in ULPs, because half of float64's smallest ULP would underflow.
        excess = (np.abs(actual - exact) / ulp) / (error / ulp + 0.5)
        if not np.isfinite(excess).all():
            matches = ~np.isfinite(actual) & are_same(actual, overflowed(furthest, self.dtype.type))
            excess = np.where(matches, 0, np.where(np.isnan(excess), np.inf, excess))
        return excess, error + ulp / 2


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
