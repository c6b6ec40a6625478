"""How far from a piece of the reference a sound kernel may be."""

import functools
import itertools
import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from .._core.call import cast
from .._core.description import Kind
from .._core.pieces import SMALL_PIECE, Index, shape_of
from ._excuses import EXCUSES, overflows_of_sum
from ._floats import Array, take, unit_roundoff
from ._formula import Sample
from ._formulas import error_of
from ._reference import Reference
from ._summing import summing_error

_Select = Callable[[Array], Array]
_TERMS_IN_AN_ESTIMATE = 2**17


class Allowance:
    """The error allowed in one piece of a result. Each method takes flat positions in the piece.

    If every element is sure to pass (`is_needed` is false), the allowance of a very long sum is
    only estimated, from some of its terms.
    """

    def __init__(self, reference: Reference, index: Index, exact: Array, precision: type) -> None:
        self._reference, self._terms = reference, reference.terms
        self._index, self._exact, self._precision = index, exact, precision
        self._along: dict[str, Any] = {"axis": self._terms.summed, "keepdims": True}
        self._excuses = EXCUSES.get((self._terms.operator.name, self._terms.wrt))
        self.is_needed = True

    def errors(self, chosen: Array) -> Array:
        """Return the most that a sound kernel is off before its last rounding."""
        if not self._terms.is_elementwise:
            return take(self._all_errors, chosen)
        select = functools.partial(take, chosen=chosen)
        return self._errors_of_terms(self._index, self._exact, self._counted, select)

    def excuses(self, chosen: Array) -> list[Array]:
        """Return other values that pass too, such as NaN where we have 0. See `_excuses.py`."""
        if self._excuses is None:
            return []
        if not self._terms.is_elementwise:
            return [take(each, chosen) for each in self._excuses_of_sums]
        select = functools.partial(take, chosen=chosen)
        return self._excuses_of_terms(self._index, self._exact, self._counted, select)

    @functools.cached_property
    def _counted(self) -> Array | None:
        return self._terms.counted(self._index)

    @functools.cached_property
    def _all_errors(self) -> Array:
        terms, reference = self._terms, self._reference
        if not terms.summed:
            error = self._errors_of_terms(self._index, self._exact, self._counted)
            return reference.divided(error, self._index)
        step = 0 if self.is_needed else terms.count * self._exact.size // _TERMS_IN_AN_ESTIMATE

        def parts() -> Iterator[Index]:
            return itertools.islice(reference.parts(self._index), 0, None, max(step, 1))

        error, size, largest = np.zeros((3, *self._exact.shape))
        count = 0
        for part in parts():
            values = reference.exact(part)
            error += self._errors_of_terms(part, values, terms.counted(part)).sum(**self._along)
            magnitudes = np.abs(values)
            size += magnitudes.sum(**self._along)
            largest = np.maximum(largest, magnitudes.max(**self._along))
            count += math.prod(shape_of(part, terms.shape)[axis] for axis in terms.summed)
        again = map(reference.exact, parts())
        error += summing_error(again, terms.summed, count, size, largest, self._precision)
        error += 3 * unit_roundoff(self._precision) * size  # for dividing a mean's terms or sum
        error = reference.divided(error * (terms.count / max(count, 1)), self._index)
        # An estimate may have missed the large terms.
        error = np.maximum(error, 3 * unit_roundoff(self._precision) * np.abs(self._exact))
        return np.where(np.isfinite(error), error, 0)

    @functools.cached_property
    def _excuses_of_sums(self) -> list[Array]:
        gains, losses = np.zeros((2, *self._exact.shape))
        sums: list[Any] = []
        for part in self._reference.parts(self._index, SMALL_PIECE):
            values = self._reference.exact(part)
            found = self._excuses_of_terms(part, values, self._terms.counted(part))
            totals = (each.sum(**self._along) for each in found)
            sums = [a + b for a, b in itertools.zip_longest(sums, totals, fillvalue=0)]
            gains += np.maximum(values, 0).sum(**self._along)
            losses += np.minimum(values, 0).sum(**self._along)
        divided = [self._reference.divided(total, self._index) for total in sums]
        return [*divided, *overflows_of_sum(self._exact, gains, losses, self._precision)]

    def _errors_of_terms(
        self, index: Index, exact: Array, counted: Array | None, select: _Select = np.asarray
    ) -> Array:
        terms = self._terms
        error = error_of(terms.operator, terms.wrt, self._sample(index, exact, select))
        return _where_counted(error, counted, exact, select)

    def _excuses_of_terms(
        self, index: Index, exact: Array, counted: Array | None, select: _Select = np.asarray
    ) -> list[Array]:
        found = self._excuses(self._sample(index, exact, select)) if self._excuses else []
        return [_where_counted(each, counted, exact, select) for each in found]

    def _sample(self, index: Index, exact: Array, select: _Select) -> Sample:
        terms = self._terms
        # A loss takes many steps. Float32 is faster, and an error needs few digits.
        is_loss = terms.operator.kind in (Kind.TERMS, Kind.ROWS, Kind.ROW_TABLE)
        dtype = terms.plan.precision if is_loss else np.float64
        return Sample(
            [cast(select(array[index]), dtype) for array in terms.data.values()],
            select(exact),
            terms.upstream_of(index, lambda array: select(np.broadcast_to(array, exact.shape))),
            terms.item,
            terms.call.arguments() | terms.targets_of(index),
            self._precision,
        )


def _where_counted(values: Array, counted: Array | None, exact: Array, select: _Select) -> Array:
    if counted is None:
        return values
    return np.where(select(np.broadcast_to(counted, exact.shape)), values, 0)
