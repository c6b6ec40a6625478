"""Finds the arrays in a .npy file. Each call of `np.save` on an open file appends one."""

import math
from pathlib import Path
from typing import Any, BinaryIO, Literal, NamedTuple

import numpy as np
from ml_dtypes import bfloat16
from numpy.lib import format as npy_format
from numpy.typing import NDArray

from .errors import BadInputError

# How NumPy writes ml_dtypes' float8 types. It cannot read '<f1' back, and 'V1' does not say which
# float8 type it holds.
_FLOAT8_HEADERS = (b"'descr': '<f1'", b"'descr': '<V1'", b"'descr': '|V1'")


class StoredArray(NamedTuple):
    path: Path
    dtype: np.dtype[Any]
    shape: tuple[int, ...]
    order: Literal["C", "F"]
    offset: int

    def map(self) -> NDArray[Any]:
        if 0 in self.shape:
            return np.empty(self.shape, self.dtype)
        return np.memmap(self.path, self.dtype, "r", self.offset, self.shape, self.order)


def arrays_in(path: Path) -> list[StoredArray]:
    size = path.stat().st_size
    arrays: list[StoredArray] = []
    with path.open("rb") as file:
        while not arrays or file.tell() < size:
            arrays.append(array := _read_header(path, file))
            end = array.offset + math.prod(array.shape) * array.dtype.itemsize
            if end > size:
                raise BadInputError(
                    f"{path}: is no whole .npy file (it has {size:,} bytes, and needs {end:,})"
                )
            file.seek(end)
    return arrays


def _read_header(path: Path, file: BinaryIO) -> StoredArray:
    start = file.tell()
    if any(map(file.read(32).__contains__, _FLOAT8_HEADERS)):
        raise BadInputError(
            f"{path}: holds float8, but a .npy file does not record which kind; save it with "
            "safetensors, which does, or as float16"
        )
    file.seek(start)
    try:
        is_first_version = npy_format.read_magic(file) == (1, 0)
        read = (
            npy_format.read_array_header_1_0
            if is_first_version
            else npy_format.read_array_header_2_0
        )
        shape, is_fortran, dtype = read(file)
        if dtype.hasobject or min(shape, default=0) < 0:
            raise ValueError(f"it holds {dtype} of shape {shape}")
    except Exception as error:  # NumPy's parser of headers raises half a dozen kinds.
        raise BadInputError(f"{path}: is no whole .npy file ({error})") from None
    # The format has no name for bfloat16, and stores it as plain bytes.
    dtype = np.dtype(bfloat16) if dtype == "V2" else dtype
    return StoredArray(path, dtype, shape, "F" if is_fortran else "C", file.tell())
