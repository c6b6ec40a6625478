"""The one rule by which rows are paired: in C order, file after file, unless the shapes say no.

A tensor's rows lie along its axes other than the classes. If there are several, the later ones say
how long its sequences are, and every source that says so must agree. Flat rows say nothing, unless
they come in equal parts that would fit better along another axis, as one file for each step does.
"""

import itertools
import math
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from typing import NoReturn

from .._comparison.measured import is_flat
from .._core.pieces import Shape
from .._files.errors import BadInputError
from .sources import Part, Source


def check_pairing(sources: Iterable[Source]) -> None:
    for first, second in itertools.combinations(sources, 2):
        if first.row_count != second.row_count or _fits_another_way(first, second):
            _refuse(second, second.parts[0], first, first.parts[0])
        for (one, one_rows), (other, other_rows) in _overlaps(first, second):
            if any(a != b for a, b in zip(one_rows[:0:-1], other_rows[:0:-1], strict=False)):
                _refuse(second, other, first, one)


def shapes_of_rows(sources: Sequence[Source]) -> tuple[Shape, ...]:
    """Give the shapes that the paired rows lie in, from the source that shows most sequences."""

    def sequences(source: Source) -> int:
        shapes = [*map(source.shape_of_rows, source.parts)]
        # Labels or a mask in a column are flat rows, not sequences of one.
        is_column = not source.has_classes and all(shape[-1:] == (1,) for shape in shapes)
        return 0 if is_flat(shapes) or is_column else sum(math.prod(each[:-1]) for each in shapes)

    chosen = max(sources, key=lambda source: (source.llama is not None, sequences(source)))
    return tuple(map(chosen.shape_of_rows, chosen.parts))


def _rows(source: Source, part: Part) -> Shape:
    """A batch of one sequence is that sequence, or any stretch of it."""
    return tuple(itertools.dropwhile(lambda size: size == 1, source.shape_of_rows(part)))


def _overlaps(*sources: Source) -> Iterator[list[tuple[Part, Shape]]]:
    """Yield the parts that meet, one of each source, with the shapes of their rows."""
    ends = [
        [*itertools.accumulate(math.prod(_rows(source, part)) for part in source.parts)]
        for source in sources
    ]
    for end in sorted({end for own in ends for end in own} - {0}):
        parts = [each.parts[bisect_left(own, end)] for each, own in zip(sources, ends, strict=True)]
        yield [(part, _rows(each, part)) for each, part in zip(sources, parts, strict=True)]


def _whole_shapes(source: Source, axes: slice = slice(1)) -> set[Shape]:
    """Give the shapes of several axes that equal parts would have if joined along one of `axes`."""
    shape, *others = {_rows(source, part) for part in source.parts}
    if others or not shape:
        return set()
    count, places = len(source.parts), range(len(shape))[axes]
    wholes = {(*shape[:axis], count * shape[axis], *shape[axis + 1 :]) for axis in places}
    if count > 1:
        wholes |= {(*shape[:axis], count, *shape[axis:]) for axis in places}
    return {whole for whole in wholes if len(whole) > 1}


def _fits_another_way(first: Source, second: Source) -> bool:
    """Tell if the shapes differ as they are joined, but agree if transposed or joined otherwise."""
    if _whole_shapes(first) & _whole_shapes(second):
        return False
    ones, others = (_whole_shapes(each, slice(None)) for each in (first, second))
    return any(sorted(one) == sorted(other) for one, other in itertools.product(ones, others))


def _refuse(source: Source, part: Part, other_source: Source, other: Part) -> NoReturn:
    def shape_of(owner: Source, own: Part) -> str:
        among = f", one of {len(owner.parts):,} with {owner.row_count:,} rows in all"
        return f"has shape {own.shape}{among if len(owner.parts) > 1 else ''}"

    advice = "their rows must be the same, in the same order; parts are joined along the first axis"
    if source.llama or other_source.llama:
        advice = "llama.cpp keeps only positions n_ctx/2 to n_ctx - 2 of each chunk"
    raise BadInputError(
        f"{part.path}: {shape_of(source, part)}, and {other.path} {shape_of(other_source, other)}; "
        f"{advice}"
    )
