"""Put the results of one or more runs into the tables and the chart of docs/performance.md.

Of a row that is in several runs, the last counts. A table with no rows in any run stays as it is.
"""

import argparse
import re
from collections.abc import Callable
from pathlib import Path

from . import chart, record, tables
from .results import COMPILERS, Result

_TABLES: dict[str, Callable[[list[Result]], str]] = {
    "main": tables.by_operator,
    "shapes": tables.across_dtypes,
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


def _provenance(runs: list[record.Run]) -> str:
    machines = "; ".join(dict.fromkeys(run.machine for run in runs))
    versions = dict.fromkeys(" ".join(pair) for run in runs for pair in run.versions.items())
    commands = "\n".join(dict.fromkeys(run.command for run in runs))
    return f"Measured on {machines}, with {', '.join(versions)}:\n\n```sh\n{commands}\n```"


def _replace(page: str, name: str, text: str) -> str:
    begin, end = f"<!-- {name} -->", f"<!-- /{name} -->"
    page, count = re.subn(f"{begin}.*?{end}", lambda _: f"{begin}\n{text}\n{end}", page, flags=re.S)
    if count != 1:
        raise SystemExit(f"the page must have one part from {begin} to {end}, not {count}")
    return page


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.report", description=__doc__)
    parser.add_argument("runs", nargs="+", type=Path, help="JSON files from python -m benchmarks")
    parser.add_argument("--page", type=Path, default=Path("docs/performance.md"))
    options = parser.parse_args()
    runs = [record.load(path) for path in options.runs]
    for path, run in zip(options.runs, runs, strict=True):
        if "--no-peers" in run.command or not run.results:
            parser.error(f"{path} has no ratios: it comes from `{run.command}`")
    results = [result for run in runs for result in run.results]

    suites = tables.grouped(_latest(results), lambda result: result.suite)
    parts = {name: _TABLES[name](rows) for name, rows in suites.items()}
    parts["machine"] = _provenance(runs)
    if compiled := [result for result in results if result.samples.keys() & COMPILERS]:
        parts["compilers"] = tables.compilers(_latest(compiled))
    if "main" in suites:
        picture = options.page.with_suffix(".png")
        chart.draw(picture, suites["main"], suites["sweep"])
        figure = f"![Ratios over the fastest peer, and time per element]({picture.name})"
        parts["summary"] = f"{tables.summary(suites['main'])}\n\n{figure}"

    page = options.page.read_text()
    for name, text in parts.items():
        page = _replace(page, name, text)
    options.page.write_text(page)


if __name__ == "__main__":
    main()
