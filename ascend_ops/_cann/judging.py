"""Finds a case's files, and judges the kernel's output in them."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from .._files.errors import BadInputError, explain
from ..testing import Report
from ..testing._reference import Progress
from ..testing._standards import STANDARDS
from ..testing._trial import check_value
from .case import Case
from .case_folders import files_in
from .mapped_files import MappedFiles

STANDARD_NAMES = ("bound", *STANDARDS)
_LONGEST_FILE_NAME = 250  # bytes, less a suffix


def files_of_cases(cases: list[Case], data: Path, outputs: Path) -> Iterator[Path]:
    """Yield the files of the chosen cases, there or not, and those that any other case has."""
    for option, folder in {"--data": data, "--outputs": outputs}.items():
        if not folder.is_dir():
            raise BadInputError(f"{folder}: {option} must name a folder that exists")
    yield from files_in(data)
    yield from (path for path in outputs.iterdir() if path.suffix in (".bin", ".npy"))
    for case in cases:
        yield from (data / case.folder / name for name in case.input_files)
        yield from _possible_outputs(case, outputs)


def judge_case(
    case: Case, data: Path, outputs: Path, standard: str, progress: Progress
) -> dict[str, Any]:
    """Return the case's entry in the JSON report."""
    try:
        report = _judge(case, data, outputs, progress)
    except (BadInputError, OSError) as error:
        return {"name": case.name, "status": "error", "message": explain(error)}
    entry = report.to_dict()
    entry["verdicts"] = {"bound": entry.pop("passed"), **report.verdicts}
    has_passed = entry["verdicts"][standard]
    if not has_passed and standard != "bound":
        entry["message"] = f"by {standard}, {report._shortfalls[standard]}\nby bound, {report}"
    return {"name": case.name, "status": "passed" if has_passed else "failed", **entry}


def _judge(case: Case, data: Path, outputs: Path, progress: Progress) -> Report:
    files = MappedFiles()
    folder = data / case.folder
    arrays = [
        files.read(folder / name, tensor.dtype, tensor.shape)
        for tensor, name in zip(case.inputs, case.input_files, strict=True)
    ]
    actual = files.read(_find_output(case, outputs), case.dtype, case.shape)
    unreported = case.elements

    def advance(elements: int) -> None:
        nonlocal unreported
        files.note_reading(elements)
        progress(min(elements, unreported))  # A sum may be read twice.
        unreported = max(unreported - elements, 0)

    try:
        return check_value(case.call(arrays), actual, case.close, advance)
    except (ValueError, MemoryError) as error:
        raise BadInputError(f"{folder}: the inputs do not fit the case: {error}") from None


def _possible_outputs(case: Case, outputs: Path) -> list[Path]:
    """An output is named after the case, if that is a valid file name, or after its folder."""
    is_plain = case.name.isprintable() and not {"/", "\\"} & {*case.name}
    is_plain = is_plain and len(case.name.encode()) <= _LONGEST_FILE_NAME
    stems = dict.fromkeys([case.name, case.folder] if is_plain else [case.folder])
    return [outputs / f"{stem}{suffix}" for stem in stems for suffix in (".bin", ".npy")]


def _find_output(case: Case, outputs: Path) -> Path:
    paths = _possible_outputs(case, outputs)
    found = [path for path in paths if path.exists()]
    if len(found) > 1:
        raise BadInputError(f"{found[0]}: {found[1].name} is there too; expected one of them")
    return (found or paths)[0]
