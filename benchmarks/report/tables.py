"""Results as Markdown tables."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import TypeVar

from ..harness.results import (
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
    return _bold_if_short(result, f"{text}, at floor" if result.verdict == "floor" else text)


def _grid(
    results: list[Result],
    label: str,
    line_of: Callable[[Result], str],
    column_of: Callable[[Result], str],
) -> str:
    columns = list(grouped(results, column_of))
    lines = []
    for name, members in grouped(results, line_of).items():
        cells = {column_of(result): _cell(result) for result in members}
        lines.append([name, *(cells.get(column, "") for column in columns)])
    return table([label, *columns], lines)


def across_sizes(results: list[Result]) -> str:
    """Lay out results that all have one dtype."""
    ordered = sorted(results, key=lambda result: result.size)
    return _grid(ordered, "case", lambda result: result.case, lambda result: size_name(result.size))


def across_dtypes(results: list[Result]) -> str:
    def case(result: Result) -> str:
        return result.case.removeprefix("kl_div_with_logits ")

    return _grid(results, "case", case, lambda result: result.dtype)


def across_shapes(results: list[Result]) -> str:
    def shape(result: Result) -> str:
        return result.case.removeprefix(result.operator).strip()

    return _grid(results, "shape", shape, lambda result: result.operator.split("_with")[0])


def summary(results: list[Result]) -> str:
    def line(name: str, rows: list[Result]) -> list[str]:
        ratios = [row.ratio for row in rows if row.ratio is not None]
        verdicts = [row.verdict for row in rows]
        counts = [str(verdicts.count(verdict)) for verdict in ("pass", "floor", "short")]
        return [name, *map(_times, (mean_ratio(rows), min(ratios), max(ratios))), *counts]

    groups = grouped(results, lambda result: result.operator) | {"all rows": results}
    header = ["operator", "geometric mean", "lowest", "highest", "at target", "at floor", "missed"]
    return table(header, (line(*group) for group in groups.items()))


def comparison(results: list[Result]) -> str:
    def line(result: Result) -> list[str]:
        ratio = _bold_if_short(result, _times(result.multiple_of(OUR_KL)))
        return [result.dtype, duration(result.seconds()), duration(result.seconds(OUR_KL)), ratio]

    return table(
        ["dtype", "`compare_logits`", "`kl_div_with_logits`", "times as long"], map(line, results)
    )


def with_memory(results: list[Result]) -> str:
    def line(result: Result) -> list[str]:
        peaks = (result.peak_bytes[library] for library in (OURS, str(result.fastest_peer)))
        return [result.dtype, _cell(result), *(f"{peak / 2**20:.0f} MiB" for peak in peaks)]

    return table(["dtype", "time", "our peak memory", "the peer's"], map(line, results))


def specialists(results: list[Result]) -> str:
    def line(operator: str, rows: list[Result]) -> list[str]:
        cells = []
        for library in SPECIALISTS:
            ratios = sorted(1 / multiple for row in rows if (multiple := row.multiple_of(library)))
            cells.append(" to ".join(dict.fromkeys(map(_times, ratios[:1] + ratios[-1:]))))
        missed = sum(row.verdict == "short" for row in rows)
        return [operator, *cells, f"{missed} of {len(rows)}"]

    groups = grouped(results, lambda result: result.operator)
    return table(
        ["operator", *SPECIALISTS, "cases missed"], (line(*group) for group in groups.items())
    )
