"""What a KL reduction sums over and divides by, for arguments that the extension has accepted."""

import math
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from .._ascend_ops import parse_reduction
from .._enums import Reduction
from .call import Call

Shape = tuple[int, ...]


def reduction_of(call: Call) -> Reduction:
    return Reduction(parse_reduction(call.options["reduction"]))


def summed_axes(axis: Any, ndim: int) -> Shape:
    if axis is None or ndim == 0:  # As in np.sum, a 0-d array takes 0 and -1.
        return tuple(range(ndim))
    return normalize_axis_tuple(axis, ndim)


def divisor(reduction: Reduction, shape: Shape, axes: Shape, where: Any) -> Any:
    """Return what the sum over `axes` of terms of this shape is divided by, with `axes` kept."""
    if reduction == Reduction.BATCHMEAN:
        return shape[0] if shape else 1
    if reduction != Reduction.MEAN:
        return 1
    if where is None:
        return math.prod(shape[axis] for axis in axes)
    # The mask is counted at its own size: a padding mask is far smaller than the terms.
    mask = np.array(where, ndmin=len(shape), copy=None)
    repeats = math.prod(shape[axis] for axis in axes if mask.shape[axis] == 1)
    return np.count_nonzero(mask, axis=axes, keepdims=True) * repeats
