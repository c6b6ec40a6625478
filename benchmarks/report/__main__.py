"""Put the results of one or more runs into docs/performance.md and its appendix of tables.

Of a row that is in several runs, the last counts. Together the runs must have all of a table's
rows, or none, in which case that table stays as it is.
"""

import argparse
import re
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from ..harness.results import COMPILERS, Result
from ..suites.targets import suites
from . import record, tables


class _Table(NamedTuple):
    """How the manual shows a suite. It has room for only the rows that help someone decide."""

    render: Callable[[list[Result]], str]
    dtype: str | None = None
    left_out: str = "^$"
    """A regular expression to find in a case's name."""

    def of(self, results: list[Result]) -> str:
        chosen = [result for result in results if self.dtype in (None, result.dtype)]
        return self.render([row for row in chosen if not re.search(self.left_out, row.case)])


_TABLES = {
    "main": _Table(tables.across_sizes, "float32", "log_target|product|max|of 32|non-zero|logits"),
    "row-lengths": _Table(tables.across_dtypes, left_out="where|x(32|64|4096),"),
    "logits": _Table(tables.across_shapes, "float32"),
    "comparison": _Table(tables.comparison),
    "normal": _Table(tables.across_sizes, "float32"),
    "mkl-avx2": _Table(tables.across_dtypes),
    "specialists": _Table(tables.specialists),
    "cliffs": _Table(tables.across_sizes, "float32", "ndtri|kl_div none|out$"),
    "gradient": _Table(tables.across_sizes, "float32", "log_|weighted|max"),
    "dask": _Table(tables.with_memory),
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
    found = tables.grouped([r for r in results if r.suite in _TABLES], lambda result: result.suite)
    if not found:
        parser.error(f"the runs have none of the suites in the manual: {', '.join(_TABLES)}")
    _check_fit_to_publish(found)
    caption = f"*{machine}*\n\n"
    parts = {name: caption + _TABLES[name].of(rows) for name, rows in found.items()}
    parts["versions"] = _versions(runs)
    summary = {"summary": caption + tables.summary(found["main"])} if "main" in found else {}
    appendix = options.page.with_stem(f"{options.page.stem}_tables")
    pages = {options.page: _filled(options.page, summary), appendix: _filled(appendix, parts)}

    for page, content in pages.items():
        page.write_text(content)


if __name__ == "__main__":
    main()
