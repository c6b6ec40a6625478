"""A result in float64, piece by piece, and how far from it a sound kernel may be."""

import functools
import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from .._core.pieces import PIECE, SMALL_PIECE, Index, pieces, shape_of, with_ones
from ._floats import Array, widened
from ._formula import Sample, drift_error, overflows_of_sum, summing_error, unit_roundoff
from ._formulas import formula_of
from ._terms import Terms

# A callback that is told how many more terms have been computed. The terms of a sum may be
# computed, and so counted, twice.
Progress = Callable[[int], object]

# An elementwise value is computed in larger pieces, to spread the fixed cost of a piece's many
# NumPy calls. Only two temporaries have the piece's full size.
_ELEMENTWISE_PIECE = 4 * PIECE


class Allowance(NamedTuple):
    error: Array  # the most that a sound kernel is off before its last rounding
    others: list[Array]  # wholly different values that it may give, such as NaN where we have 0


class Reference:
    def __init__(self, terms: Terms, progress: Progress = lambda count: None) -> None:
        self.terms, self._progress = terms, progress
        self._is_elementwise = not terms.summed and not terms.plan.classes

    def pieces(self) -> Iterator[tuple[Index, Array]]:
        """Yield the result's pieces, in C order unless the rows lie along a leading axis."""
        terms = self.terms
        # Terms that lie side by side in memory belong in one piece.
        last = len(terms.shape) - 1
        most = PIECE // max(min(terms.count, PIECE), 1) if last in terms.summed else PIECE
        most = _ELEMENTWISE_PIECE if self._is_elementwise and terms.operand is None else most
        if math.prod(terms.result_shape) > 0:
            for index in pieces(with_ones(terms.shape, terms.summed), most, terms.whole):
                yield index, self._result(index)

    def _parts(self, index: Index, most: int = PIECE) -> Iterator[Index]:
        """Cut into parts the terms whose sums are one piece of the result."""
        terms = self.terms
        if terms.count == 0:
            return
        own = shape_of(index, with_ones(terms.shape, terms.summed))
        kept = tuple(axis for axis in range(len(own)) if axis not in terms.summed)
        shape = tuple(size if axis in kept else terms.shape[axis] for axis, size in enumerate(own))
        for part in pieces(shape, most, whole=tuple({*kept, *terms.whole})):
            yield tuple(index[axis] if axis in kept else cut for axis, cut in enumerate(part))

    def _exact(self, index: Index) -> Array:
        exact = self.terms.exact(index)
        self._progress(math.prod(shape_of(index, self.terms.shape)))
        return exact

    def _result(self, index: Index) -> Array:
        if not self.terms.summed:
            return self._divided(self._exact(index), index)
        total = np.zeros(shape_of(index, self.terms.result_shape))
        lost = total.copy()
        for part in self._parts(index):
            # Neumaier's compensated sum, so that the reference is no worse than a float64 kernel.
            addend = self._exact(part).sum(self.terms.summed, keepdims=True)
            before, total = total, total + addend
            is_larger = np.abs(before) >= np.abs(addend)
            lost += np.where(is_larger, before - total + addend, addend - total + before)
        return self._divided(np.where(np.isfinite(total), total + lost, total), index)

    def _divided(self, sums: Array, index: Index) -> Array:
        if self.terms.operand is None and self.terms.plan.sums:
            return sums / self.terms.piece_of(self.terms.divisor, index)
        return sums

    def inputs_at(self, index: Index, chosen: Array) -> list[Array]:
        """Return the inputs at some flat positions of a piece; none unless it is elementwise."""
        arrays = self.terms.data.values() if self._is_elementwise else ()
        return [widened(_take(array[index], chosen)) for array in arrays]

    def allowances(
        self, index: Index, exact: Array, precision: type
    ) -> Callable[[Array], Allowance]:
        """Return a function from flat positions in a piece of the result to their allowance."""
        if self._is_elementwise:
            return lambda chosen: self._of_terms(
                index, exact, precision, lambda array: _take(array, chosen)
            )
        of_all = functools.cache(lambda: self._of_sums(index, exact, precision))
        return lambda chosen: Allowance(
            _take(of_all().error, chosen), [_take(other, chosen) for other in of_all().others]
        )

    def _of_sums(self, index: Index, exact: Array, precision: type) -> Allowance:
        terms = self.terms
        along: dict[str, Any] = {"axis": terms.summed, "keepdims": True}
        error, gains, losses, largest = np.zeros((4, *exact.shape))
        smallest = np.full(exact.shape, np.inf)  # of the sizes that are not 0
        others: Any = 0
        for part in self._parts(index, SMALL_PIECE):
            values = self._exact(part)
            found = self._of_terms(part, values, precision, lambda array: array)
            error += found.error.sum(**along)
            others = others + np.array([other.sum(**along) for other in found.others])
            gains += np.maximum(values, 0).sum(**along)
            losses += np.minimum(values, 0).sum(**along)
            sizes = np.abs(values)
            largest = np.maximum(largest, sizes.max(**along))
            smallest = np.minimum(smallest, np.where(sizes > 0, sizes, np.inf).min(**along))
        # Two more roundings are for the division.
        roundings = summing_error(terms.count) + 2 + drift_error(terms.count, smallest, largest)
        error += roundings * unit_roundoff(precision) * (gains - losses)
        return Allowance(
            _zero_unless_finite(self._divided(error, index)),
            [self._divided(other, index) for other in (others if terms.count else [])]
            + overflows_of_sum(exact, gains, losses, precision),
        )

    def _of_terms(
        self, index: Index, exact: Array, precision: type, select: Callable[[Array], Array]
    ) -> Allowance:
        terms = self.terms
        formula = formula_of(terms.operator, terms.wrt)
        sample = Sample(
            [widened(select(array[index])) for array in terms.data.values()],
            select(exact),
            terms.upstream_of(index, lambda array: select(np.broadcast_to(array, exact.shape))),
            terms.item,
            terms.call.arguments() | terms.targets_of(index),
            precision,
        )
        error, others = _zero_unless_finite(formula.error(sample)), formula.others(sample)
        if terms.mask is None:
            return Allowance(error, others)
        counts = select(np.broadcast_to(terms.piece_of(terms.mask, index), exact.shape)) != 0
        return Allowance(error * counts, [np.where(counts, other, 0) for other in others])


def _zero_unless_finite(error: Array) -> Array:
    return np.where(np.isfinite(error), error, 0)


def _take(array: Array, chosen: Array) -> Array:
    return (array.reshape(-1) if array.flags.c_contiguous else array.flat)[chosen]
