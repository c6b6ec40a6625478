"""Results as Markdown tables."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from itertools import pairwise
from typing import TypeVar

from ..harness.results import (
    FLOOR,
    NP_ADD,
    ONE_THREAD,
    OUR_KL,
    OURS,
    SPECIALISTS,
    Result,
    duration,
    mean_ratio,
    size_name,
)

Key = TypeVar("Key")


def grouped(results: Iterable[Result], key: Callable[[Result], Key]) -> dict[Key, list[Result]]:
    groups = defaultdict(list)
    for result in results:
        groups[key(result)].append(result)
    return groups


def table(header: list[str], lines: Iterable[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(line)} |" for line in [header, ["---"] * len(header), *lines])


def _times(ratio: float | None) -> str:
    return "" if ratio is None else f"{ratio:.{2 if ratio < 3 else 1}f}x"


def _bold_if_short(result: Result, text: str) -> str:
    return f"**{text}**" if result.verdict == "short" else text


def _cell(result: Result) -> str:
    text = f"{duration(result.seconds())}, {_times(result.ratio)} {result.fastest_peer}"
    if result.verdict != "pass" and (floor := result.multiple_of(FLOOR)):
        text += f", {floor:.2f} of floor"
    return _bold_if_short(result, text)


def _grid(
    results: list[Result],
    labels: list[str],
    line_of: Callable[[Result], tuple[str, ...]],
    column_of: Callable[[Result], str],
) -> str:
    columns = list(grouped(results, column_of))
    lines = []
    for label, members in grouped(_by_case(results), line_of).items():
        cells = {column_of(result): _cell(result) for result in members}
        lines.append([*label, *(cells.get(column, "") for column in columns)])
    return table([*labels, *columns], lines)


def _by_case(results: list[Result]) -> list[Result]:
    order = list(grouped(results, lambda result: result.case))
    return sorted(results, key=lambda result: (order.index(result.case), result.dtype))


def across_sizes(results: list[Result]) -> str:
    return _grid(
        sorted(results, key=lambda result: result.size),
        ["case", "dtype"],
        lambda result: (result.case, result.dtype),
        lambda result: size_name(result.size),
    )


def across_dtypes(results: list[Result]) -> str:
    return _grid(results, ["case"], lambda result: (result.case,), lambda result: result.dtype)


def by_operator(results: list[Result]) -> str:
    groups = grouped(results, lambda result: result.operator)
    return "\n\n".join(f"### {name}\n\n{across_sizes(rows)}" for name, rows in groups.items())


def summary(results: list[Result]) -> str:
    def line(name: str, rows: list[Result]) -> list[str]:
        ratios = [row.ratio for row in rows if row.ratio is not None]
        verdicts = [row.verdict for row in rows]
        counts = [str(verdicts.count(verdict)) for verdict in ("pass", "floor", "short")]
        return [name, *map(_times, (mean_ratio(rows), min(ratios), max(ratios))), *counts]

    groups = grouped(results, lambda result: result.operator) | {"all rows": results}
    header = ["operator", "geometric mean", "lowest", "highest", "at target", "at floor", "missed"]
    return table(header, (line(*group) for group in groups.items()))


def tiny(results: list[Result]) -> str:
    lines = ([r.case, _cell(r), _times(r.multiple_of(NP_ADD))] for r in results)
    return table(["case", "8 elements", "time over `np.add`'s"], lines)


def comparison(results: list[Result]) -> str:
    def line(result: Result) -> list[str]:
        ratio = _bold_if_short(result, _times(result.multiple_of(OUR_KL)))
        return [result.dtype, duration(result.seconds()), duration(result.seconds(OUR_KL)), ratio]

    return table(["dtype", "`compare_logits`", "`kl_div_with_logits`", "ratio"], map(line, results))


def sweep(results: list[Result]) -> str:
    def line(case: str, rows: list[Result]) -> list[str]:
        rows = sorted(rows, key=lambda row: row.size)
        ratios = [(row.ratio, row.size) for row in rows if row.ratio is not None]
        threads = [(row.multiple_of(ONE_THREAD) or 0, row.size) for row in rows]
        steps = [(b.seconds() / b.size / a.seconds() * a.size, b.size) for a, b in pairwise(rows)]
        extremes = (min(ratios, default=None), max(threads), max(steps, default=None))
        return [case, *(f"{_times(at[0])} at {size_name(at[1])}" if at else "" for at in extremes)]

    header = [
        "case",
        "lowest ratio",
        "highest time over one thread's",
        "largest step up in time per element",
    ]
    return table(header, (line(*group) for group in grouped(results, lambda r: r.case).items()))


def with_memory(results: list[Result]) -> str:
    def line(result: Result) -> list[str]:
        peaks = (result.peak_bytes[library] for library in (OURS, str(result.fastest_peer)))
        return [result.dtype, _cell(result), *(f"{peak / 2**20:.0f} MiB" for peak in peaks)]

    return table(["dtype", "time", "our peak memory", "the peer's"], map(line, results))


def specialists(results: list[Result]) -> str:
    def line(label: tuple[str, str], rows: list[Result]) -> list[str]:
        cells = []
        for library in SPECIALISTS:
            ratios = sorted(1 / multiple for row in rows if (multiple := row.multiple_of(library)))
            cells.append(" to ".join(dict.fromkeys(map(_times, ratios[:1] + ratios[-1:]))))
        short = sum(row.verdict == "short" for row in rows)
        return [*label, *cells, f"{short} of {len(rows)}"]

    groups = grouped(results, lambda result: (result.operator, size_name(result.size)))
    lines = (line(label, groups[label]) for label in sorted(groups))
    return table(["operator", "size", *SPECIALISTS, "rows missed"], lines)
