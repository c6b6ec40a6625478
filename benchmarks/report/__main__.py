"""Put the results of one or more runs into docs/performance.md and its appendix of tables.

Of a row that is in several runs, the last counts. Together the runs must have all of a table's
rows, or none, in which case that table stays as it is.
"""

import argparse
import re
from collections.abc import Callable
from pathlib import Path

from ..harness.results import COMPILERS, Result
from ..suites.targets import suites
from . import chart, record, tables

_TABLES: dict[str, Callable[[list[Result]], str]] = {
    "main": tables.by_operator,
    "shapes": tables.across_dtypes,
    "row-lengths": tables.across_dtypes,
    "specialists": tables.specialists,
    "normal": tables.across_sizes,
    "normal-avx2": tables.across_dtypes,
    "mkl-avx512": tables.across_dtypes,
    "mkl-avx2": tables.across_dtypes,
    "logits": tables.across_dtypes,
    "comparison": tables.comparison,
    "cliffs": tables.across_sizes,
    "tiny": tables.tiny,
    "sweep": tables.sweep,
    "one-thread": tables.across_sizes,
    "avx2": tables.across_sizes,
    "alternating": tables.across_sizes,
    "gradient": tables.across_sizes,
    "dask": tables.with_memory,
}


def _latest(results: list[Result]) -> list[Result]:
    return list({(r.suite, r.case, r.dtype, r.size): r for r in results}.values())


def _versions(runs: list[record.Run]) -> str:
    pairs = dict.fromkeys(" ".join(pair) for run in runs for pair in run.versions.items())
    return f"The latest run had {', '.join(pairs)}."


def _filled(page: Path, parts: dict[str, str]) -> str:
    content = page.read_text()
    for name, text in parts.items():
        begin, end = f"<!-- {name} -->", f"<!-- /{name} -->"
        pieces = re.split(f"{begin}.*?{end}", content, flags=re.DOTALL)
        if len(pieces) != 2:
            raise SystemExit(f"{page} must have one part from {begin} to {end}")
        content = f"{begin}\n{text}\n{end}".join(pieces)
    return content


def _check_fit_to_publish(found: dict[str, list[Result]]) -> None:
    """Refuse rows that would shorten a table, or change what its ratios mean."""
    for suite in suites():
        rows = found.get(suite.name, [])
        if 0 < len(rows) < len(suite.rows):
            raise SystemExit(f"the runs have {len(rows)} of {suite.name}'s {len(suite.rows)} rows")
        if not suite.only_peers and any(row.samples.keys() & COMPILERS for row in rows):
            raise SystemExit(f"{suite.name} was run with --compilers, which its table leaves out")


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.report", description=__doc__)
    parser.add_argument("runs", nargs="+", type=Path, help="JSON files from python -m benchmarks")
    parser.add_argument("--page", type=Path, default=Path("docs/performance.md"))
    options = parser.parse_args()
    runs = [record.load(path) for path in options.runs]
    for path, run in zip(options.runs, runs, strict=True):
        if "--no-peers" in run.command or not run.results:
            parser.error(f"{path} has no ratios: it comes from `{run.command}`")
    machine = runs[0].machine
    if other := next((run.machine for run in runs if run.machine != machine), None):
        parser.error(f"the runs must come from one machine, not from {machine} and {other}")

    results = _latest([result for run in runs for result in run.results])
    found = tables.grouped(results, lambda result: result.suite)
    _check_fit_to_publish(found)
    caption = f"*{machine}*\n\n"
    parts = {name: caption + _TABLES[name](rows) for name, rows in found.items()}
    parts["versions"] = _versions(runs)
    summary = {"summary": caption + tables.summary(found["main"])} if "main" in found else {}
    picture = options.page.with_suffix(".png")
    if "main" in found and "sweep" in found:
        figure = f"![Ratios over the fastest peer, and time per element]({picture.name})"
        parts["chart"] = caption + figure
    appendix = options.page.with_stem(f"{options.page.stem}_tables")
    pages = {options.page: _filled(options.page, summary), appendix: _filled(appendix, parts)}

    for page, content in pages.items():
        page.write_text(content)
    if "chart" in parts:
        chart.draw(picture, found["main"], found["sweep"])


if __name__ == "__main__":
    main()
