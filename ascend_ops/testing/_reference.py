"""A result in float64, piece by piece."""

import math
from collections.abc import Callable, Iterator

import numpy as np

from .._core.pieces import PIECE, Index, pieces, shape_of, with_ones
from ._floats import Array
from ._terms import Terms

# A callback that is told how many more terms have been computed. The terms of a sum may be
# computed, and so counted, several times.
Progress = Callable[[int], object]

# An elementwise value is computed in larger pieces, to spread the fixed cost of a piece's many
# NumPy calls. Only two temporaries have the piece's full size.
_ELEMENTWISE_PIECE = 4 * PIECE


class Reference:
    def __init__(self, terms: Terms, progress: Progress = lambda count: None) -> None:
        self.terms, self._progress = terms, progress

    def pieces(self) -> Iterator[tuple[Index, Array]]:
        """Yield the result's pieces, in C order unless the rows lie along a leading axis."""
        terms = self.terms
        # Terms that lie side by side in memory belong in one piece.
        last = len(terms.shape) - 1
        most = PIECE // max(min(terms.count, PIECE), 1) if last in terms.summed else PIECE
        most = _ELEMENTWISE_PIECE if terms.is_elementwise and terms.operand is None else most
        if math.prod(terms.result_shape) > 0:
            for index in pieces(with_ones(terms.shape, terms.summed), most, terms.whole):
                yield index, self._result(index)

    def parts(self, index: Index, most: int = PIECE) -> Iterator[Index]:
        """Cut into parts the terms whose sums are one piece of the result."""
        terms = self.terms
        if terms.count == 0:
            return
        own = shape_of(index, with_ones(terms.shape, terms.summed))
        kept = tuple(axis for axis in range(len(own)) if axis not in terms.summed)
        shape = tuple(size if axis in kept else terms.shape[axis] for axis, size in enumerate(own))
        for part in pieces(shape, most, whole=tuple({*kept, *terms.whole})):
            yield tuple(index[axis] if axis in kept else cut for axis, cut in enumerate(part))

    def exact(self, index: Index) -> Array:
        exact = self.terms.exact(index)
        self._progress(math.prod(shape_of(index, self.terms.shape)))
        return exact

    def _result(self, index: Index) -> Array:
        if not self.terms.summed:
            return self.divided(self.exact(index), index)
        total = np.zeros(shape_of(index, self.terms.result_shape))
        lost = total.copy()
        for part in self.parts(index):
            # Neumaier's compensated sum, so that the reference is no worse than a float64 kernel.
            addend = self.exact(part).sum(self.terms.summed, keepdims=True)
            before, total = total, total + addend
            is_larger = np.abs(before) >= np.abs(addend)
            lost += np.where(is_larger, before - total + addend, addend - total + before)
        return self.divided(np.where(np.isfinite(total), total + lost, total), index)

    def divided(self, sums: Array, index: Index) -> Array:
        if self.terms.operand is None and self.terms.plan.sums:
            return sums / self.terms.piece_of(self.terms.divisor, index)
        return sums
