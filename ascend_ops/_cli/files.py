"""Reads arrays of any size without holding them, and writes files whole or not at all."""

import contextlib
import json
import math
import mmap
import tempfile
import traceback
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .terminal import BadInputError


def map_npy(path: Path) -> NDArray[Any]:
    try:
        with np.errstate(over="raise"):  # A header can claim more bytes than 64 bits count.
            return np.lib.format.open_memmap(path, "r")
    except Exception as error:  # NumPy's parser of headers raises half a dozen kinds.
        raise BadInputError(f"{path}: is no whole .npy file ({error})") from None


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
            array = map_npy(path)
        except BadInputError as error:
            raise BadInputError(f"{error}; {expected}") from None
        # The format has no name for ml_dtypes' types, and stores them as plain bytes.
        if array.dtype == f"V{dtype.itemsize}" and np.dtype(dtype.str).kind == "V":
            array = array.view(dtype)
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


@contextlib.contextmanager
def staged(path: Path) -> Iterator[Path]:
    """Give a path to write a file or folder at, which then takes the place of `path`."""
    with tempfile.TemporaryDirectory(prefix=".ascend-ops-", dir=path.parent) as folder:
        draft = Path(folder, "new")
        try:
            yield draft
        except BaseException as error:
            # The traceback's frames may hold a map of a draft file, which Windows cannot delete.
            traceback.clear_frames(error.__traceback__)
            raise
        if draft.is_dir() and (path.exists() or path.is_symlink()):
            path.rename(Path(folder, "old"))
        draft.replace(path)


@contextlib.contextmanager
def staged_file(path: Path) -> Iterator[Path]:
    """As `staged`, but a link, a pipe or a device is written through, and never replaced."""
    if path.exists() and not path.is_file():
        yield path
    else:
        with staged(path.resolve()) as draft:
            yield draft


def check_writable(option: str, path: Path | None) -> None:
    """Refuse a file that cannot be written, before the work that it would hold is done."""
    if path and (path.is_dir() or not path.parent.is_dir()):
        raise BadInputError(f"{path}: {option} must name a file in a folder that exists")


def write_json(path: Path, fields: dict[str, Any]) -> None:
    text = json.dumps({"format": 1, **fields}, indent=2, allow_nan=False)
    with staged_file(path) as draft:
        draft.write_text(f"{text}\n")
