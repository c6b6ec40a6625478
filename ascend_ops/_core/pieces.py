"""Cuts arrays into pieces that fit the cache, so that any size takes little memory."""

import itertools
import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

PIECE = 2**16  # elements
SMALL_PIECE = 2**14  # for error bounds in `testing`, whose many temporaries must fit the cache

Index = tuple[slice, ...]
Shape = tuple[int, ...]


def pieces(shape: Shape, most: int = PIECE, whole: Shape = ()) -> Iterator[Index]:
    """Cover a shape in C order with boxes of at most `most` elements. `whole` axes stay uncut."""
    most //= max(math.prod(shape[axis] for axis in whole), 1)
    cuts = []
    for axis, size in reversed([*enumerate(shape)]):
        if axis in whole:
            cuts.append([slice(None)])
            continue
        step = max(min(size, most), 1)
        cuts.append([slice(start, min(start + step, size)) for start in range(0, size, step)])
        most //= max(size, 1)
    return itertools.product(*reversed(cuts))


def shape_of(index: Index, shape: Shape) -> Shape:
    return tuple(len(range(size)[cut]) for cut, size in zip(index, shape, strict=True))


def with_ones(shape: Shape, axes: Shape) -> Shape:
    return tuple(1 if axis in axes else size for axis, size in enumerate(shape))


def positions_in(shape: Shape, index: Index, chosen: NDArray[np.intp]) -> NDArray[Any]:
    """Turn flat positions within a piece into flat positions within the whole."""
    within = np.unravel_index(chosen, shape_of(index, shape))
    places = [place + (cut.start or 0) for place, cut in zip(within, index, strict=True)]
    return np.asarray(np.ravel_multi_index(places, shape))
