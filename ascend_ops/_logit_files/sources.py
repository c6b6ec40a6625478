"""An argument of `compare`: one tensor, or a folder of them, read as a stream of rows."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._ascend_ops import read_array
from .._core.pieces import pieces
from .._files.errors import BadInputError
from . import by_class, llama_file
from .formats import FORMATS, LISTED, Opener, refuse_key
from .llama_file import LlamaFile

# Reopening a file releases the pages that have been read, so that resident memory stays small.
_BYTES_BETWEEN_OPENINGS = 6 * 2**20


@dataclass(frozen=True)
class Part:
    path: Path
    open: Opener
    shape: tuple[int, ...]


@dataclass(frozen=True)
class Batch:
    """Consecutive rows of one part, from its row `first`."""

    part: Part
    first: int
    rows: NDArray[Any]


@dataclass(frozen=True)
class Source:
    name: str  # as the user gave it
    parts: list[Part]
    has_classes: bool  # along the last axis; else each row is one number
    llama: LlamaFile | None = None

    @property
    def classes(self) -> int:
        return self.parts[0].shape[-1]

    @property
    def row_count(self) -> int:
        return sum(math.prod(self.shape_of_rows(part)) for part in self.parts)

    def shape_of_rows(self, part: Part) -> tuple[int, ...]:
        return part.shape[:-1] if self.has_classes else part.shape

    def batches(self, most_rows: int) -> Iterator[Batch]:
        for part in self.parts:
            first = 0
            for rows in self._rows_of(part, most_rows):
                yield Batch(part, first, _numbers(part, rows))
                first += len(rows)

    def _rows_of(self, part: Part, most_rows: int) -> Iterator[NDArray[Any]]:
        tensor, held = part.open(), 0
        is_large = math.prod(part.shape) > by_class.ELEMENTS_IN_MEMORY
        if self.has_classes and tensor.is_stored_by_class and is_large:
            try:
                yield from by_class.rows_of(part.open, part.shape, most_rows)
            except OSError as error:
                raise BadInputError(
                    f"{part.path}: is in Fortran order, so it is read through a temporary copy, "
                    f"which failed ({error}); set TMPDIR to a folder with room for it"
                ) from None
            return
        row = part.shape[-1:] if self.has_classes else ()
        for index in pieces(self.shape_of_rows(part), most_rows):
            if held >= _BYTES_BETWEEN_OPENINGS:
                tensor, held = part.open(), 0
            # In C order, so that the order of a file changes no bit of the results.
            rows = np.ascontiguousarray(tensor.read(index)).reshape(-1, *row)
            yield rows
            held += rows.nbytes


def _numbers(part: Part, rows: NDArray[Any]) -> NDArray[Any]:
    try:
        return np.asarray(read_array(rows, "its tensor"))
    except TypeError as error:
        raise BadInputError(f"{part.path}: {error}") from None


def find_source(name: str, has_classes: bool) -> Source:
    path, key = _split_key(name)
    if has_classes and path.is_file() and llama_file.has_magic(path):
        refuse_key(path, key)
        llama = LlamaFile(path)
        return Source(name, [Part(path, llama.open_log_probs, llama.shape)], True, llama)
    parts = [part for file in _files_in(path) for part in _parts(file, key)]
    for part in parts if has_classes else []:
        if not part.shape or part.shape[-1] == 0:
            raise BadInputError(
                f"{part.path}: has shape {part.shape}; logits need a last axis of classes"
            )
        if part.shape[-1] != parts[0].shape[-1]:
            raise BadInputError(
                f"{part.path}: has a vocabulary of {part.shape[-1]:,}; "
                f"{parts[0].path} has one of {parts[0].shape[-1]:,}"
            )
    return Source(name, parts, has_classes)


def labels_of(llama: LlamaFile) -> Source:
    return Source(str(llama.path), [Part(llama.path, llama.open_labels, llama.shape[:2])], False)


def _split_key(name: str) -> tuple[Path, str | None]:
    """Split FILE:KEY. Both may hold colons, so FILE is the longest prefix that exists."""
    for end in [len(name), *reversed([colon.start() for colon in re.finditer(":", name)])]:
        if end > 0 and Path(name[:end]).exists():
            return Path(name[:end]), name[end + 1 :] if end < len(name) else None
    raise BadInputError(f"{name}: no such file or folder")


def _natural_order(path: Path) -> tuple[list[int | str], str]:
    words = re.split(r"([0-9]+)", path.name)
    return [int(word) if place % 2 else word for place, word in enumerate(words)], path.name


def _files_in(folder: Path) -> list[Path]:
    if not folder.is_dir():
        return [folder]
    files = [
        path
        for path in folder.iterdir()
        if path.suffix.lower() in FORMATS and not path.name.startswith(".")
    ]
    if not files:
        raise BadInputError(f"{folder}: holds no {LISTED} file")
    return sorted(files, key=_natural_order)


def _parts(path: Path, key: str | None) -> list[Part]:
    if path.suffix.lower() not in FORMATS or not path.is_file():
        raise BadInputError(
            f"{path}: must be a {LISTED} file, a folder of them or, for logits, "
            "llama.cpp's --kl-divergence-base file"
        )
    openers = FORMATS[path.suffix.lower()](path, key)
    return [Part(path, opener, opener().shape) for opener in openers]


def in_step(streams: list[Iterator[Batch]]) -> Iterator[list[Batch]]:
    """Zip streams that have equally many rows, cutting their batches so that the rows line up."""
    waiting = [next(stream, None) for stream in streams]
    while len(batches := [batch for batch in waiting if batch]) == len(streams):
        count = min(len(batch.rows) for batch in batches)
        yield [Batch(batch.part, batch.first, batch.rows[:count]) for batch in batches]
        waiting = [
            Batch(batch.part, batch.first + count, batch.rows[count:])
            if len(batch.rows) > count
            else next(stream, None)
            for batch, stream in zip(batches, streams, strict=True)
        ]
