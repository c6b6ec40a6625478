"""Pairs the sources' rows in C order, file after file, and refuses shapes that contradict that.

Rows lie along every axis but the classes. Where there are several such axes, the later ones give
the length of a sequence, and all sources that give one must agree. Flat rows fit any length, unless
their parts (files) would fit better joined along another axis, as with one file for each step.
"""

import itertools
import math
from bisect import bisect_left
from collections.abc import Iterable, Sequence
from typing import NoReturn

from .._comparison.measured import is_flat
from .._core.pieces import Shape
from .._files.errors import BadInputError
from .sources import Part, Source


def check_pairing(sources: Iterable[Source]) -> None:
    for first, second in itertools.combinations(sources, 2):
        if first.row_count != second.row_count:
            _refuse(second, second.parts[0], first, first.parts[0])
        ones, others = _stretches(first), _stretches(second)
        ends, other_ends = ([*itertools.accumulate(map(math.prod, s))] for s in (ones, others))
        # Compare each pair of parts that share rows. The pair changes wherever either part ends.
        for end in sorted({*ends, *other_ends} - {0}):
            one, other = bisect_left(ends, end), bisect_left(other_ends, end)
            # (4, 10) does not fit (4, 20), but (2, 20) and (40,) do.
            later_axes = (reversed(shape[1:]) for shape in (ones[one], others[other]))
            if any(a != b for a, b in zip(*later_axes, strict=False)):
                _refuse(second, second.parts[other], first, first.parts[one])
        # Parts that were cut at the same rows belong together, however they should be joined.
        if ends != other_ends and _fits_another_way(ones, others):
            _refuse(second, second.parts[0], first, first.parts[0])


def shapes_of_rows(sources: Sequence[Source]) -> tuple[Shape, ...]:
    """Return the rows' shapes from a llama.cpp file, or else the source with most sequences."""

    def sequences(source: Source) -> int:
        shapes = _shapes(source)
        return 0 if is_flat(shapes) else sum(math.prod(shape[:-1]) for shape in shapes)

    return _shapes(max(sources, key=lambda source: (source.llama is not None, sequences(source))))


def _shapes(source: Source) -> tuple[Shape, ...]:
    """Return each part's shape without the classes, or without a last axis of 1 in their place."""
    return tuple(
        part.shape[:-1] if source.has_classes or part.shape[-1:] == (1,) else part.shape
        for part in source.parts
    )


def _stretches(source: Source) -> list[Shape]:
    """Return the parts' shapes without leading 1s, since (1, n) says no more than (n,) does."""
    return [tuple(itertools.dropwhile(lambda size: size == 1, shape)) for shape in _shapes(source)]


def _fits_another_way(ones: list[Shape], others: list[Shape]) -> bool:
    """Tell whether two sources match only if transposed, or joined along a later axis.

    Twenty parts of shape (4,) stack to (20, 4), so they do not belong beside one of (4, 20).
    """
    if _wholes(ones, slice(1)) & _wholes(others, slice(1)):
        return False
    wholes = (_wholes(each, slice(None)) for each in (ones, others))
    return any(sorted(one) == sorted(other) for one, other in itertools.product(*wholes))


def _wholes(shapes: list[Shape], axes: slice) -> set[Shape]:
    """Return each shape of two or more axes that the parts make, joined along one of `axes`."""
    shapes = [shape for shape in shapes if 0 not in shape]
    highest, wholes = max(map(len, shapes)), set()
    for rank in highest, highest + 1:
        for axis in range(rank)[axes]:
            # A part that lacks the axis takes one place along it.
            parts = [(*each[:axis], *[1] * (rank - len(each)), *each[axis:]) for each in shapes]
            if len({part[:axis] + part[axis + 1 :] for part in parts}) == 1:
                whole = *parts[0][:axis], sum(part[axis] for part in parts), *parts[0][axis + 1 :]
                wholes.add(tuple(size for size in whole if size > 1))
    return {whole for whole in wholes if len(whole) > 1}


def _refuse(source: Source, part: Part, other_source: Source, other: Part) -> NoReturn:
    def shape_of(owner: Source, own: Part) -> str:
        among = f", one of {len(owner.parts):,} with {owner.row_count:,} rows in all"
        return f"has shape {own.shape}{among if len(owner.parts) > 1 else ''}"

    advice = "their rows must be the same, in the same order"
    if source.llama or other_source.llama:
        advice = "llama.cpp keeps only positions n_ctx/2 to n_ctx - 2 of each chunk"
    elif source.row_count == other_source.row_count:
        advice = (
            "rows are paired in C order, and parts are joined along the first axis. Save either as "
            "one file of flat rows, in the order of the other's"
        )
    raise BadInputError(
        f"{part.path}: {shape_of(source, part)}, and {other.path} {shape_of(other_source, other)}; "
        f"{advice}"
    )
