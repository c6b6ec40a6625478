"""Time ascend_ops beside NumPy/SciPy, PyTorch, JAX and the memory floor.

A row runs if it matches every filter given. Example:

    python -m benchmarks --suite main --operator kl_div --match sum --dtype float32 --size 2^18
"""

import argparse
import re
import shlex
import sys
import time
from dataclasses import replace
from pathlib import Path

from . import runner
from .harness.reference import WrongResultError
from .harness.results import COMPILERS, Result, size_name
from .harness.rows import Row, Suite
from .report import console, record
from .runner.measure import Settings
from .suites.targets import suites


def _size(text: str) -> str:
    return size_name(2 ** int(text[2:]) if text.startswith("2^") else int(text))


def _rounds(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError(f"must be at least 1, got {text}")
    return int(text)


def _pattern(text: str) -> re.Pattern[str]:
    try:
        return re.compile(text)
    except re.error as error:
        raise argparse.ArgumentTypeError(f"{text!r} is no regular expression: {error}") from None


def _built_checkout(text: str) -> Path:
    if not list(Path(text).glob("ascend_ops/_ascend_ops*.so")):
        raise argparse.ArgumentTypeError(f"{text} is no checkout in which `make build` has run")
    return Path(text).resolve()


def _parser(available: list[Suite]) -> argparse.ArgumentParser:
    rows = [row for suite in available for row in suite.rows]
    parser = argparse.ArgumentParser(
        "python -m benchmarks", description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    add = parser.add_argument
    add("--suite", nargs="+", choices=[suite.name for suite in available])
    add("--operator", nargs="+", choices=sorted({row.case.operator for row in rows}))
    add("--dtype", nargs="+", choices=sorted({row.dtype for row in rows}))
    add("--size", nargs="+", type=_size, help="elements, as 262144 or 2^18")
    add("--match", type=_pattern, default="", help="a regular expression to find in a case's name")
    peers = parser.add_mutually_exclusive_group()
    peers.add_argument("--no-peers", action="store_true", help="time only ascend_ops and the floor")
    peers.add_argument("--compilers", action="store_true", help="add torch.compile and Numba")
    add("--against", type=_built_checkout, help="another checkout, to time beside this one")
    add("--rounds", type=_rounds, default=15, help="samples of a quick call (default: 15)")
    add("--json", type=Path, default=Path("build/benchmark.json"), help="default: %(default)s")
    add("--list", action="store_true", help="name the chosen rows and time nothing")
    return parser


def _chosen(available: list[Suite], options: argparse.Namespace) -> list[Suite]:
    def wanted(suite: Suite, row: Row) -> bool:
        filters = [
            (options.suite, suite.name),
            (options.operator, row.case.operator),
            (options.dtype, row.dtype),
            (options.size, size_name(row.size)),
        ]
        named = options.match.search(row.case.name) is not None
        return named and all(not allowed or value in allowed for allowed, value in filters)

    filtered = [replace(s, rows=[row for row in s.rows if wanted(s, row)]) for s in available]
    return [suite for suite in filtered if suite.rows]


def main() -> None:
    available = suites()
    parser = _parser(available)
    options = parser.parse_args()
    chosen = _chosen(available, options)
    if not chosen:
        parser.error("no row matches all of these filters; --list names the rows")
    if options.list:
        for suite in chosen:
            for row in suite.rows:
                print(f"{suite.name:<11} {row.case.name:<45} {row.dtype:<8} {size_name(row.size)}")
        return

    libraries = () if options.no_peers else ("NumPy", "PyTorch", "JAX")
    libraries += COMPILERS if options.compilers else ()
    settings = Settings(libraries, options.rounds, options.against)
    total, start = sum(len(suite.rows) for suite in chosen), time.perf_counter()
    results: list[Result] = []
    try:
        for suite in chosen:
            print(f"\n{suite.name}")
            for result in runner.run(suite, settings):
                results.append(result)
                progress = f"[{len(results):>3}/{total} {time.perf_counter() - start:3.0f}s]"
                print(progress, console.line(result), flush=True)
    except WrongResultError as error:
        sys.exit(f"wrong result: {error}")
    finally:  # an interrupted run keeps the rows that it has
        record.save(options.json, f"{parser.prog} {shlex.join(sys.argv[1:])}".strip(), results)
    print(console.summary(results))


if __name__ == "__main__":
    main()
