"""Put the results of one or more runs into docs/performance.md and its appendix of tables.

Of a row that is in several runs, the last counts. A table with no rows in any run stays as it is.
"""

import argparse
import re
from collections.abc import Callable
from pathlib import Path

from . import chart, record, tables
from .results import Result

_TABLES: dict[str, Callable[[list[Result]], str]] = {
    "main": tables.by_operator,
    "shapes": tables.across_dtypes,
    "row-lengths": tables.across_dtypes,
    "specialists": tables.specialists,
    "normal": tables.across_sizes,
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


def _rewrite(page: Path, parts: dict[str, str]) -> None:
    content = page.read_text()
    for name, text in parts.items():
        begin, end = f"<!-- {name} -->", f"<!-- /{name} -->"
        found = re.fullmatch(f"(.*{begin}).*({end}.*)", content, re.DOTALL)
        if not found:
            raise SystemExit(f"{page} has no part from {begin} to {end}")
        content = f"{found[1]}\n{text}\n{found[2]}"
    page.write_text(content)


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
    suites = tables.grouped(results, lambda result: result.suite)
    caption = f"*{machine}*\n\n"
    parts = {name: caption + _TABLES[name](rows) for name, rows in suites.items()}
    if "main" in suites:
        _rewrite(options.page, {"summary": caption + tables.summary(suites["main"])})
    if "main" in suites and "sweep" in suites:
        picture = options.page.with_suffix(".png")
        chart.draw(picture, suites["main"], suites["sweep"])
        figure = f"![Ratios over the fastest peer, and time per element]({picture.name})"
        parts["chart"] = caption + figure
    appendix = options.page.with_stem(f"{options.page.stem}_tables")
    _rewrite(appendix, parts | {"versions": _versions(runs)})


if __name__ == "__main__":
    main()
