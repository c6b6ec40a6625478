"""Judge a kernel's output for each case, and say what its failures share."""

import argparse
from collections import Counter
from pathlib import Path
from typing import Any

from .._cann.judging import STANDARD_NAMES, files_of_cases, judge_case
from .._cann.selection import select
from .._files.writing import check_reports, write_json
from .golden import add_case_arguments
from .terminal import BAD_INPUT, FAILED, SUCCESS, complain, progress_bar, say

_MARKS = {"passed": "PASS ", "failed": "FAIL ", "error": "ERROR"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_case_arguments(parser)
    add = parser.add_argument
    add("--outputs", type=Path, required=True, metavar="DIR", help="holds <case>.bin or <case>.npy")
    add(
        "--standard",
        choices=STANDARD_NAMES,
        default="bound",
        help="what decides: what a sound kernel can need (the default), or one of CANN's standards",
    )
    add("--json", type=Path, metavar="FILE", help="also write the results there")


def run(options: argparse.Namespace) -> int:
    chosen, folders = select(options.cases, options.only), (options.data, options.outputs)
    check_reports(
        {"--json": options.json}, [options.cases, *files_of_cases(chosen.cases, *folders)]
    )
    results = []
    with progress_bar(sum(case.elements for case in chosen.cases)) as bar:
        for case in chosen.cases:
            results.append(judge_case(case, *folders, options.standard, bar.update))
            _show(results[-1])
    counts = Counter(result["status"] for result in results)
    say(
        f"{counts['passed']} passed, {counts['failed']} failed, {counts['error']} not checked, "
        f"{chosen.summary_of_skipped()}"
    )
    if options.json:
        totals = {status: counts[status] for status in _MARKS} | {"skipped": chosen.skipped.total()}
        write_json(options.json, {"standard": options.standard, "counts": totals, "cases": results})
    return BAD_INPUT if counts["error"] else FAILED if counts["failed"] else SUCCESS


def _show(result: dict[str, Any]) -> None:
    say(f"{_MARKS[result['status']]} {result['name']}")
    lines = result["message"].splitlines()
    if result["status"] == "error":
        complain(result["message"])
    elif result["status"] == "failed" or len(lines) > 2:  # A plain pass has just two lines.
        say(*(f"      {line}" for line in lines))
