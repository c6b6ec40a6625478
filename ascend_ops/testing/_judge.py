"""Compares a kernel's result with the reference, one piece at a time.

Most elements of a sound half-precision result are the reference correctly rounded. One pass sets
those aside as *settled*, and the allowance (the error that an element may have) is worked out for
the rest. A settled element cannot fail, but it counts for `margin`, and may be *undecided*: so
small that 0 would pass too. So a large call *probes* a sample of the settled elements, and measures
all of a piece in which the probes find undecided ones.
"""

import functools
import math

import numpy as np

from .._core.pieces import SMALL_PIECE, Index, Shape, positions_in
from ._allowance import Allowance
from ._evidence import Elements, Evidence
from ._floats import (
    Array,
    are_same,
    format_of,
    overflowed,
    quick_ulps,
    rounded,
    spacing,
    take,
    ulps_beyond,
    widened,
)
from ._reference import Reference
from ._standards import STANDARDS, CloseTolerance, Standards

_LARGEST_UNPROBED = 2**16  # terms
_PROBE_STEP = 251  # a prime, so that the probes follow no column
_PIECES_TO_A_PROBE = 16  # One in this many wholly settled pieces is probed.
_SURE_ULPS_OF_A_SUM = 2  # Every sum in the working precision is allowed at least this.


class Judge:
    def __init__(
        self, dtype: np.dtype[np.generic], shape: Shape, close: CloseTolerance, extra_ulps: float
    ) -> None:
        self.dtype = dtype
        self.size = self.finite = self.excused = self.undecided = 0
        self.max_ulp = self.margin = 0.0
        self.evidence = Evidence(shape)
        self._standards = Standards(dtype, close)
        self._is_whole = dtype.kind in "biu"
        self._last_rounding = 0.5 + extra_ulps  # in ULPs
        self._pieces, self._finds_undecided = 0, False
        self._least_probed = np.inf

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
                if piece.failed:
                    self.evidence.neighbours.offer(piece.at(piece.some_that_passed()))
                self._pieces += 1
        self.size += actual.size

    def _add_integers(self, piece: "_Piece") -> None:
        self.finite += piece.actual.size
        if len(failed := np.flatnonzero(piece.actual != piece.exact)):
            distance = np.abs(widened(piece.actual[failed]) - widened(piece.exact[failed]))
            self.max_ulp, self.margin = max(self.max_ulp, distance.max(), 1.0), np.inf
            self._add_failures(piece, failed, distance, np.zeros(len(failed)))

    def _add_failures(self, piece: "_Piece", failed: Array, excess: Array, allowed: Array) -> None:
        piece.failed.append(failed)
        self.evidence.add(piece.at(failed), excess, allowed)

    def _add_floats(self, piece: "_Piece") -> None:
        ulps = quick_ulps(piece.actual, piece.exact, *format_of(self.dtype.type))
        self.finite += ulps.size - int(np.count_nonzero(ulps < 0))
        bits = piece.actual.view(f"{piece.actual.dtype.byteorder}u{self.dtype.itemsize}")
        is_settled = ulps < 0.5
        if (is_tie := ulps == 0.5).any():  # A tie is correctly rounded only if it went to even.
            is_settled |= is_tie & (bits & 1 == 0)
        is_zero = is_settled & (bits + bits == 0)  # Doubling drops the sign.
        if is_zero.any():
            self.undecided += int(np.count_nonzero(is_zero & (piece.exact != 0)))
        if self._is_due_a_probe(piece) or not is_settled.all():
            self._measure(piece, ulps, is_settled, is_zero)
        if self.max_ulp < 0.5:
            self.max_ulp = ulps.max(initial=self.max_ulp)

    def _is_due_a_probe(self, piece: "_Piece") -> bool:
        # In a small piece, such as rows' losses, a new smallest value may well be undecided.
        if piece.exact.size <= SMALL_PIECE:
            least = np.abs(piece.exact).min(initial=np.inf, where=piece.exact != 0)
            if least < self._least_probed / 2:
                self._least_probed = least
                return True
        return (
            piece.is_of_small_call or self._finds_undecided or not self._pieces % _PIECES_TO_A_PROBE
        )

    def _measure(self, piece: "_Piece", ulps: Array, is_settled: Array, is_zero: Array) -> None:
        step = 1 if piece.is_of_small_call or ulps.size <= SMALL_PIECE else _PROBE_STEP
        is_chosen = ~is_settled
        is_chosen[::step] = True
        sure = _SURE_ULPS_OF_A_SUM if self.dtype == piece.precision else 0.5
        piece.allowance.is_needed = not np.all(ulps < sure)
        found = 0
        for chosen in _in_batches(is_chosen):
            undecided = chosen[self._hold_to_allowance(piece, chosen, ulps[chosen])]
            ulps[chosen] = 0  # `max_ulp` has taken these into account.
            undecided = undecided[~is_zero[undecided]]  # `_add_floats` has counted the zeros.
            self.undecided += len(undecided)
            found += int(np.count_nonzero(is_settled[undecided]))
        self._finds_undecided = found > ulps.size / step / 256
        if self._finds_undecided:
            for chosen in _in_batches(~(is_chosen | is_zero)):
                self.undecided += int(self._hold_to_allowance(piece, chosen, ulps[chosen]).sum())

    def _hold_to_allowance(self, piece: "_Piece", chosen: Array, ulps: Array) -> Array:
        """Judge the chosen elements, and return which of them are undecided."""
        dtype = self.dtype.type
        actual, exact = widened(piece.actual[chosen]), piece.exact[chosen]
        if (is_odd := ~np.isfinite(ulps)).any():
            ulps[is_odd] = ulps_beyond(actual[is_odd], exact[is_odd], dtype)
            self.finite -= int(np.count_nonzero(~np.isfinite(actual[is_odd])))
        error = piece.allowance.errors(chosen)
        excess, allowed = self._excess(actual, exact, error)
        is_undecided: Array = (np.abs(exact) <= allowed) & (exact != 0)
        if len(beyond := np.flatnonzero(excess > 1)):
            is_excused = np.zeros(len(beyond), bool)
            for other in piece.allowance.excuses(chosen[beyond]):
                # An excused value, such as a share of a tie's gradient, has its own rounding.
                slack = error[beyond] + np.nan_to_num(np.abs(other), posinf=0) * 2.0**-22
                at_other, _ = self._excess(actual[beyond], other, slack)
                is_excused |= (at_other <= 1) & (other != exact[beyond])
            is_excused &= ~np.isnan(exact[beyond])
            excused, failed = beyond[is_excused], beyond[~is_excused]
            self.excused += len(excused)
            actual[excused] = exact[excused] = ulps[excused] = excess[excused] = 0
            if len(failed):
                self._add_failures(piece, chosen[failed], excess[failed], allowed[failed])
        self.max_ulp = ulps.max(initial=self.max_ulp)
        self.margin = excess.max(initial=self.margin)
        self._standards.add(actual, widened(rounded(exact, dtype)))
        return is_undecided

    def _excess(self, actual: Array, exact: Array, error: Array) -> tuple[Array, Array]:
        """Return each distance divided by the distance allowed, and the distance allowed.

        The distance allowed is `error` plus the last rounding.
        """
        furthest = exact + np.copysign(error, exact)
        ulp = spacing(furthest, self.dtype.type)
        # The division is done in ULPs, because half of float64's smallest ULP would underflow.
        allowed = error / ulp + self._last_rounding
        excess = np.abs(actual - exact) / ulp / allowed
        if not np.isfinite(excess).all():
            furthest += np.copysign((self._last_rounding - 0.5) * ulp, exact)
            matches = ~np.isfinite(actual) & are_same(actual, overflowed(furthest, self.dtype.type))
            excess = np.where(matches, 0, np.where(np.isnan(excess), np.inf, excess))
        return excess, allowed * ulp


def _in_batches(is_chosen: Array) -> list[Array]:
    chosen = np.flatnonzero(is_chosen)
    return [chosen[start : start + SMALL_PIECE] for start in range(0, len(chosen), SMALL_PIECE)]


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
        self.actual, self.exact, self._shape = actual.reshape(-1), exact.reshape(-1), exact.shape
        self._terms, self._index, self._offset = reference.terms, index, offset
        self.allowance = Allowance(reference, index, exact, precision)
        self.failed: list[Array] = []
        self.precision = precision
        self.is_of_small_call = math.prod(self._terms.shape) <= _LARGEST_UNPROBED

    def some_that_passed(self) -> Array:
        has_passed = np.ones(self.actual.size, bool)
        has_passed[np.concatenate(self.failed)] = False
        passed = np.flatnonzero(has_passed)
        return passed[np.linspace(0, len(passed) - 1, min(len(passed), 997), dtype=np.intp)]

    def at(self, chosen: Array) -> Elements:
        terms = self._terms
        inputs = terms.data.values() if terms.is_elementwise else ()
        is_left_out, is_at_label = (
            np.zeros(len(chosen), bool) if marks is None else take(marks, chosen)
            for marks in self._marks
        )
        return Elements(
            self._positions(chosen) + self._offset,
            self.actual[chosen],
            self.exact[chosen],
            [widened(take(array[self._index], chosen)) for array in inputs],
            is_left_out,
            is_at_label,
        )

    def _positions(self, chosen: Array) -> Array:
        shape, ends = self._terms.result_shape, np.array([0, self.actual.size - 1])
        first, last = positions_in(shape, self._index, ends)
        is_one_stretch = last - first == ends[1]
        return first + chosen if is_one_stretch else positions_in(shape, self._index, chosen)

    @functools.cached_property
    def _marks(self) -> list[Array | None]:
        """Which elements are left out, and which are in their label's column; None for none."""
        if self._terms.summed:
            return [None, None]
        counted = self._terms.counted(self._index)
        marks = [None if counted is None else ~counted, self._terms.at_label(self._index)]
        return [None if each is None else np.broadcast_to(each, self._shape) for each in marks]
