"""Draws an input's values as CANN's test kit does, but in pieces and from another generator."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._core.pieces import PIECE
from .._operators import eltwise
from ..testing._floats import format_of, rounded
from ..testing._reference import Progress
from .case import Input

# One element in this many is an end of the range, or a value that must appear.
_ONE_LISTED_IN = 64


def draw(tensor: Input, random: np.random.Generator, progress: Progress) -> Iterator[NDArray[Any]]:
    """Yield the tensor's elements in C order."""
    size = math.prod(tensor.shape)
    is_whole = tensor.dtype.kind in "biu"
    listed = (_as_integers if is_whole else _as_floats)(tensor.values, tensor.dtype)
    for start in range(0, size, PIECE):
        count = min(PIECE, size - start)
        progress(count)
        if tensor.fixed is not None:
            yield tensor.stand_in().flat[start : start + count]
            continue
        if is_whole:
            low, high = sorted(listed[:2].tolist())
            piece = random.integers(low, high, count, tensor.dtype, endpoint=True)
        else:
            piece = _draw_floats(tensor, count, random)
        # A piece too short for all the listed values keeps half of its random ones.
        places = max(count // _ONE_LISTED_IN, len(listed)) if count > len(listed) else count // 2
        chosen = random.choice(count, places, replace=False)
        piece[chosen] = np.resize(random.permutation(listed), places)
        yield piece


def _as_floats(values: tuple[float, ...], dtype: np.dtype[Any]) -> NDArray[Any]:
    return rounded(np.array(values, np.float64), dtype.type)


def _as_integers(values: tuple[float, ...], dtype: np.dtype[Any]) -> NDArray[Any]:
    low, high = (0, 1) if dtype.kind == "b" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    return np.array([0 if math.isnan(v) else int(min(max(v, low), high)) for v in values], dtype)


def _draw_floats(tensor: Input, count: int, random: np.random.Generator) -> NDArray[Any]:
    ends = np.array(tensor.values[:2], np.float64)
    if ends[0] == ends[1] or np.isnan(ends).all():
        return rounded(np.broadcast_to(ends[0], count), tensor.dtype.type)
    limits = format_of(tensor.dtype.type)
    low, high = np.sort(np.nan_to_num(ends).clip(-limits.largest, limits.largest))
    fractions = random.random(count)
    if low < 0 < high and max(-low, high) >= 0.99 * limits.largest:
        # Evenly spread over a dtype's whole range, nearly every value would be huge.
        exponents = random.integers(
            np.frexp(limits.smallest_normal)[1], np.frexp(limits.largest)[1], count, endpoint=True
        )
        values = np.ldexp(2 * fractions - 1, exponents)
    else:
        # low - low * f + high * f, in one pass. Unlike high - low, no step of it can overflow.
        inputs = [np.ones(()), fractions, fractions]
        values = eltwise(inputs, coeff=[low, -low, high], broadcast=True)
    return rounded(values.clip(low, high, out=values), tensor.dtype.type)
