"""Reads a case's arrays, of any size, without holding them."""

import math
import mmap
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._files.errors import BadInputError
from .._files.npy import arrays_in


class MappedFiles:
    """Maps arrays from files, and releases pages once read, so that resident memory stays small."""

    _BYTES_BETWEEN_RELEASES = 32 * 2**20

    def __init__(self) -> None:
        self._maps: list[np.memmap[Any, Any]] = []
        self._bytes_read = 0

    def read(self, path: Path, dtype: np.dtype[Any], shape: tuple[int, ...]) -> NDArray[Any]:
        """Read a `.npy` file, or else raw little-endian elements, that must have this layout."""
        size = math.prod(shape) * dtype.itemsize
        expected = f"expected {size:,} bytes, for {dtype.name} of shape {shape}"
        if not path.is_file():
            raise BadInputError(f"{path}: no such file; {expected}")
        array: NDArray[Any]
        if path.suffix == ".npy":
            array = self._read_npy(path, dtype, shape, expected)
        elif (found := path.stat().st_size) != size:
            raise BadInputError(f"{path}: has {found:,} bytes; {expected}")
        else:
            array = np.memmap(path, dtype, "r") if size else np.empty(0, dtype)
        if isinstance(array, np.memmap):
            self._maps.append(array)
        return np.asarray(array).reshape(shape)

    @staticmethod
    def _read_npy(
        path: Path, dtype: np.dtype[Any], shape: tuple[int, ...], expected: str
    ) -> NDArray[Any]:
        try:
            stored, *others = arrays_in(path)
        except BadInputError as error:
            raise BadInputError(f"{error}; {expected}") from None
        if others:
            raise BadInputError(f"{path}: holds {1 + len(others)} arrays; {expected}")
        array = stored.map()
        is_flat = array.size == math.prod(shape) and (array.ndim == 1 or array.size == 1)
        if array.dtype.type is not dtype.type or not (array.shape == shape or is_flat):
            raise BadInputError(f"{path}: holds {array.dtype} of shape {array.shape}; {expected}")
        return array

    def note_reading(self, elements: int) -> None:
        """Count that many more elements as read from each file."""
        self._bytes_read += elements * sum(array.itemsize for array in self._maps)
        if self._bytes_read >= self._BYTES_BETWEEN_RELEASES and hasattr(mmap, "MADV_DONTNEED"):
            self._bytes_read = 0
            for array in self._maps:
                array._mmap.madvise(mmap.MADV_DONTNEED)  # type: ignore[attr-defined]
