"""Write each case's inputs and golden result, as CANN's test kit lays them out."""

import argparse
import contextlib
import math
from pathlib import Path

from .._cann import case_folders, selection
from .terminal import BAD_INPUT, SUCCESS, complain, progress_bar, say


def _seed(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"must be a whole number from 0 up, not {text!r}")
    return int(text)


def add_case_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("cases", type=Path, metavar="CASES.csv", help="a list of kernel cases for CANN's test kit")
    add("--data", type=Path, required=True, metavar="DIR", help="holds a folder for each case")
    add("--only", default="*", metavar="PATTERN", help="only the names that match, as in 'kl_*'")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_case_arguments(parser)
    add = parser.add_argument
    add("--seed", type=_seed, default=case_folders.DEFAULT_SEED, metavar="N", help="default: 0")
    add("--force", action="store_true", help="replace a case's folder even if it holds your files")


def run(options: argparse.Namespace) -> int:
    chosen, data = selection.select(options.cases, options.only), options.data
    case_folders.check_folders(chosen.cases, data, options.seed, options.force, options.cases)
    work = sum(
        case.elements + sum(math.prod(x.shape) for x in case.inputs) for case in chosen.cases
    )
    written: dict[str, case_folders.Hashes] = {}
    with contextlib.ExitStack() as cleanup:
        cleanup.callback(case_folders.add_to_record, data, written)
        bar = cleanup.enter_context(progress_bar(work))
        for case in chosen.cases:
            try:
                written[case.folder] = case_folders.write_case(case, data, options.seed, bar.update)
            except ValueError as error:  # Some faults show only in the values drawn.
                complain(f"{options.cases}: case {case.name}: {error}")
            else:
                say(f"wrote {data / case.folder}")
    say(f"{len(written)} written, {chosen.summary_of_skipped()}")
    return SUCCESS if len(written) == len(chosen.cases) else BAD_INPUT
