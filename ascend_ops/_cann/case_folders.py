"""Writes each case's inputs and golden result, and replaces no file that is the user's own."""

import hashlib
import json
import math
import shutil
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._files.errors import BadInputError
from .._files.writing import check_replaceable, replacing, write_json
from ..testing._floats import rounded
from ..testing._reference import Progress, Reference
from ..testing._terms import terms_of
from .case import Case
from .mapped_files import MappedFiles
from .random_inputs import draw

DEFAULT_SEED = 0
# A file beside the case folders, with the hash of each file that `golden` wrote, by folder and
# name.
_RECORD = ".ascend-ops.json"

Hashes = dict[str, str]
_Pieces = Iterator[NDArray[Any]]


def files_in(data: Path) -> list[Path]:
    """List the files that any case has under `data`, and the record of them."""
    return [data / _RECORD, *data.glob("*/input_[0-9]*"), *data.glob("*/golden_[0-9]*")]


def check_folders(cases: list[Case], data: Path, seed: int, force: bool, kept: Path) -> None:
    """Refuse to fill the disk, or to replace the file `kept` or, unless forced, a user's file."""
    record, sizes, replaced = _read_record(data), [], 0
    for case in cases:
        folder = data / case.folder
        tensors = [(each.shape, each.dtype) for each in case.inputs] + [(case.shape, case.dtype)]
        sizes.append(sum(math.prod(shape) * dtype.itemsize for shape, dtype in tensors))
        if not folder.exists():
            continue
        if kept.resolve().is_relative_to(folder.resolve()):
            raise BadInputError(
                f"{kept}: lies in a case's folder, which would be replaced; move it"
            )
        check_replaceable(folder)
        replaced += sum(path.lstat().st_size for path in folder.iterdir())
        if not force and (own := _users_files(case, folder, seed, record.get(case.folder, {}))):
            raise BadInputError(
                f"{folder / own[0]}: was not written by golden, or has changed since; move it, or "
                "pass --force to replace its whole folder"
            )
    # A case's old files stay on disk until its new ones are complete.
    needed = min(sum(sizes), sum(sizes) - replaced + max(sizes))
    nearest = next(path for path in (data.absolute(), *data.absolute().parents) if path.exists())
    if needed > (free := shutil.disk_usage(nearest).free):
        raise BadInputError(f"{data}: the cases need {needed:,} bytes, and {free:,} are free")
    data.mkdir(parents=True, exist_ok=True)
    check_replaceable(data / _RECORD)


def write_case(case: Case, data: Path, seed: int, progress: Progress) -> Hashes:
    hashes = {}
    with replacing(data / case.folder) as draft:
        draft.mkdir()
        for name, pieces in _contents(case, draft, seed, progress):
            with (draft / name).open("wb") as file:
                hashes[name] = _hash(pieces, file.write)
    return hashes


def add_to_record(data: Path, written: dict[str, Hashes]) -> None:
    if written:
        write_json(data / _RECORD, {"sha256": _read_record(data) | written})


def _read_record(data: Path) -> dict[str, Hashes]:
    """Return the recorded hashes, or none if the record is missing or damaged."""
    try:
        stored = json.loads((data / _RECORD).read_bytes())["sha256"]
        return {folder: dict(hashes) for folder, hashes in stored.items()}
    except (OSError, ValueError, TypeError, KeyError, AttributeError):
        return {}


def _users_files(case: Case, folder: Path, seed: int, recorded: Hashes) -> list[str]:
    """Name the files that are neither on record nor what `golden` would write."""
    found = {path.name: _hash_of_file(path) for path in folder.iterdir()}
    unknown = {name for name, digest in found.items() if not digest or digest != recorded.get(name)}
    # Files that are not on record may still be ours, made with this seed or the default one.
    for candidate in {seed, DEFAULT_SEED} if unknown else ():
        for name, pieces in _contents(case, folder, candidate, lambda count: None):
            if found.get(name) != _hash(pieces):
                break  # The golden is computed from the inputs on disk, so they must match.
            unknown.discard(name)
    return sorted(unknown)


def _contents(
    case: Case, folder: Path, seed: int, progress: Progress
) -> Iterator[tuple[str, _Pieces]]:
    """Yield each file's name and pieces. The golden's are made from the inputs in `folder`."""
    for number, (tensor, name) in enumerate(zip(case.inputs, case.input_files, strict=True)):
        # A case's values do not depend on which other cases are run.
        yield (
            name,
            draw(tensor, np.random.default_rng([seed, number, *case.name.encode()]), progress),
        )
    yield case.golden_file, _golden(case, folder, progress)


def _golden(case: Case, folder: Path, progress: Progress) -> _Pieces:
    """Yield the golden's pieces, then unmap the inputs so that Windows can move their folder."""
    files = MappedFiles()

    def advance(elements: int) -> None:
        files.note_reading(elements)
        progress(elements)

    tensors = zip(case.inputs, case.input_files, strict=True)
    arrays = [files.read(folder / name, tensor.dtype, tensor.shape) for tensor, name in tensors]
    for _, exact in Reference(terms_of(case.call(arrays)), advance).pieces():
        yield exact if case.dtype.kind in "biu" else rounded(exact, case.dtype.type)


def _hash(pieces: _Pieces, write: Callable[[bytes], object] = len) -> str:
    digest = hashlib.sha256()
    with np.errstate(all="ignore"):
        for content in (piece.tobytes() for piece in pieces):
            digest.update(content)
            write(content)
    return digest.hexdigest()


def _hash_of_file(path: Path) -> str | None:
    if path.is_symlink() or not path.is_file():
        return None
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
