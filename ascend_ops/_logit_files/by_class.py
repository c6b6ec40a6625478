"""Reads the rows of a large tensor that is stored class by class, as in Fortran order.

Each of its rows is spread over the whole file, so reading a few at a time would go through the file
again and again. Instead it is read once, a band of classes at a time, and each band goes to a
nameless scratch file in C order. Any run of rows is then one stretch of each band.
"""

import math
import tempfile
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._core.pieces import Shape
from .formats import Opener

ELEMENTS_IN_MEMORY = 2**22


def rows_of(open_tensor: Opener, shape: Shape, most_rows: int) -> Iterator[NDArray[Any]]:
    rows, classes = math.prod(shape[:-1]), shape[-1]
    width, height = (max(ELEMENTS_IN_MEMORY // size, 1) for size in (rows, classes))
    bands = [slice(start, min(start + width, classes)) for start in range(0, classes, width)]
    every_row = (slice(None),) * (len(shape) - 1)
    with tempfile.TemporaryFile() as scratch:
        for band in bands:
            # Opening it anew releases the pages of the band before.
            values = np.ascontiguousarray(open_tensor().read((*every_row, band)))
            scratch.write(values.view(np.uint8).data)
        dtype = values.dtype
        del values
        for first in range(0, rows, height):
            run = np.empty((min(height, rows - first), classes), dtype)
            for band in bands:
                part = run[:, band]
                scratch.seek((rows * band.start + first * part.shape[1]) * dtype.itemsize)
                part[...] = np.frombuffer(scratch.read(part.nbytes), dtype).reshape(part.shape)
            yield from np.split(run, range(most_rows, len(run), most_rows))
