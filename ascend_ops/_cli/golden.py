"""Write each case's inputs and golden result, as CANN's test kit lays them out."""

import argparse
import math
import re
import shutil
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..testing._floats import rounded
from ..testing._reference import Progress, Reference
from ..testing._terms import terms_of
from . import selection
from .case import Case
from .files import MappedFiles, staged
from .random_inputs import draw
from .terminal import BAD_INPUT, SUCCESS, BadInputError, complain, progress_bar, say

_DATA_FILE = re.compile(r"(input|scalar|golden)_\d+_\w+\.(bin|npy|pt)")


def _seed(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"must be a whole number from 0 up, not {text!r}")
    return int(text)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    selection.add_arguments(parser)
    parser.add_argument("--seed", type=_seed, default=0, metavar="N", help="default: %(default)s")


def run(options: argparse.Namespace) -> int:
    chosen = selection.select(options.cases, options.only)
    _check_room(chosen.cases, options.data)
    options.data.mkdir(parents=True, exist_ok=True)
    work = sum(
        case.elements + sum(math.prod(x.shape) for x in case.inputs) for case in chosen.cases
    )
    written = 0
    with progress_bar(work) as bar:
        for case in chosen.cases:
            try:
                _write_case(case, options.data / case.folder, options.seed, bar.update)
            except ValueError as error:  # Some faults show only in the values drawn.
                complain(BadInputError(f"{options.cases}: case {case.name}: {error}"))
            else:
                written += 1
                say(f"wrote {options.data / case.folder}")
    say(f"{written} written, {chosen.summary_of_skipped()}")
    return SUCCESS if written == len(chosen.cases) else BAD_INPUT


def _check_room(cases: list[Case], data: Path) -> None:
    """Refuse to replace anything but an earlier run's files, or to fill the disk."""
    sizes, replaced = [], 0
    for case in cases:
        folder = data / case.folder
        tensors = [(each.shape, each.dtype) for each in case.inputs] + [(case.shape, case.dtype)]
        sizes.append(sum(math.prod(shape) * dtype.itemsize for shape, dtype in tensors))
        for path in folder.iterdir() if folder.exists() else ():
            if not (_DATA_FILE.fullmatch(path.name) and path.is_file()):
                raise BadInputError(f"{path}: is no case data, and its folder would be replaced")
            replaced += path.stat().st_size
    # A case's old files stay on disk until its new ones are complete.
    needed = min(sum(sizes), sum(sizes) - replaced + max(sizes))
    nearest = next(path for path in (data.absolute(), *data.absolute().parents) if path.exists())
    if needed > (free := shutil.disk_usage(nearest).free):
        raise BadInputError(f"{data}: the cases need {needed:,} bytes, and {free:,} are free")


def _write_case(case: Case, folder: Path, seed: int, progress: Progress) -> None:
    # The inputs are unmapped when `_fill_folder` returns. Windows cannot move a folder that holds a
    # mapped file.
    with staged(folder) as draft:
        _fill_folder(case, draft, seed, progress)


def _fill_folder(case: Case, draft: Path, seed: int, progress: Progress) -> None:
    files = MappedFiles()

    def advance(elements: int) -> None:
        files.note_reading(elements)
        progress(elements)

    def counted(pieces: Iterable[NDArray[Any]]) -> Iterator[NDArray[Any]]:
        for piece in pieces:
            progress(piece.size)
            yield piece

    draft.mkdir()
    arrays = []
    for number, (tensor, name) in enumerate(zip(case.inputs, case.input_files, strict=True)):
        # A case's values do not depend on which other cases are run.
        random = np.random.default_rng([seed, number, *case.name.encode()])
        _write(draft / name, counted(draw(tensor, random)))
        arrays.append(files.read(draft / name, tensor.dtype, tensor.shape))
    exact = (piece for _, piece in Reference(terms_of(case.call(arrays)), advance).pieces())
    is_whole = case.dtype.kind in "biu"
    with np.errstate(all="ignore"):
        golden = exact if is_whole else (rounded(piece, case.dtype.type) for piece in exact)
        _write(draft / case.golden_file, golden)


def _write(path: Path, pieces: Iterable[NDArray[Any]]) -> None:
    with path.open("wb") as file:
        file.writelines(piece.tobytes() for piece in pieces)
