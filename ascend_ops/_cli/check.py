"""Judge a kernel's output for each case, and say what its failures share."""

import argparse
import math
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ..testing import Report
from ..testing._reference import Progress
from ..testing._standards import STANDARDS
from ..testing._trial import check_call
from . import selection
from .case import Case
from .case_folders import files_in
from .files import MappedFiles
from .terminal import (
    BAD_INPUT,
    FAILED,
    SUCCESS,
    BadInputError,
    complain,
    explain,
    progress_bar,
    say,
)
from .writing import check_reports, write_json

_LONGEST_FILE_NAME = 250  # bytes, less a suffix


def add_arguments(parser: argparse.ArgumentParser) -> None:
    selection.add_arguments(parser)
    add = parser.add_argument
    add("--outputs", type=Path, required=True, metavar="DIR", help="holds <case>.bin or <case>.npy")
    add(
        "--standard",
        choices=["bound", *STANDARDS],
        default="bound",
        help="what decides: what a sound kernel can need (the default), or one of CANN's standards",
    )
    add("--json", type=Path, metavar="FILE", help="also write the results there")


def run(options: argparse.Namespace) -> int:
    chosen = selection.select(options.cases, options.only)
    for option, folder in {"--data": options.data, "--outputs": options.outputs}.items():
        if not folder.is_dir():
            raise BadInputError(f"{folder}: {option} must name a folder that exists")
    check_reports({"--json": options.json}, _files_of_cases(chosen.cases, options))
    with progress_bar(sum(case.elements for case in chosen.cases)) as bar:
        results = [_run_case(case, options, bar.update) for case in chosen.cases]
    counts = Counter(result["status"] for result in results)
    say(
        f"{counts['passed']} passed, {counts['failed']} failed, {counts['error']} not checked, "
        f"{chosen.summary_of_skipped()}"
    )
    if options.json:
        totals = {status: counts[status] for status in ("passed", "failed", "error")}
        totals["skipped"] = chosen.skipped.total()
        write_json(options.json, {"standard": options.standard, "counts": totals, "cases": results})
    return BAD_INPUT if counts["error"] else FAILED if counts["failed"] else SUCCESS


def _files_of_cases(cases: list[Case], options: argparse.Namespace) -> Iterator[Path]:
    """Yield the files of the chosen cases, there or not, and those that any other case has."""
    yield options.cases
    yield from files_in(options.data)
    yield from (path for path in options.outputs.iterdir() if path.suffix in (".bin", ".npy"))
    for case in cases:
        yield from (options.data / case.folder / name for name in case.input_files)
        yield from _possible_outputs(case, options.outputs)


def _run_case(case: Case, options: argparse.Namespace, progress: Progress) -> dict[str, Any]:
    try:
        report = _judge(case, options.data, options.outputs, progress)
    except (BadInputError, OSError) as error:
        complain(error)
        say(f"ERROR {case.name}")
        return {"name": case.name, "status": "error", "message": explain(error)}
    passed = report.passed if options.standard == "bound" else report.verdicts[options.standard]
    say(f"{'PASS' if passed else 'FAIL'}  {case.name}")
    lines = str(report).splitlines()
    if not passed and options.standard != "bound":
        shortfall = report._shortfalls[options.standard]
        lines = [f"by {options.standard}, {shortfall}", f"by bound, {lines[0]}", *lines[1:]]
    if not passed or len(lines) > 2:  # A pass with nothing to remark on has just two lines.
        say(*(f"      {line}" for line in lines))
    return {
        "name": case.name,
        "status": "passed" if passed else "failed",
        "message": "\n".join(lines),
        "size": report.size,
        "failures": report.failures,
        "excused": report.excused,
        "worst_index": report.worst_index,
        "max_ulp": report.max_ulp if math.isfinite(report.max_ulp) else None,
        "verdicts": {"bound": report.passed, **report.verdicts},
    }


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
        return check_call(
            case.operator.function, actual, *case.arguments(arrays), case.close, advance
        )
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
