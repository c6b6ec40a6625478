"""Lays out the report on one model or several, as text and as HTML."""

import html
import textwrap
from collections.abc import Sequence

import numpy as np

from . import wording
from .ranking import Ranked
from .statistics import Statistics, worst_last

Table = list[list[str]]

_WIDTH = 100
_WORST_ROWS = 5
_PERCENT_DECIMALS = {"same_top": 2, "delta_p": 3}
_TITLES = {
    "kl": "KL",
    "reverse_kl": "reverse KL",
    "same_top": "same top class",
    "perplexity": "perplexity",
    "target_perplexity": "reference's perplexity",
    "perplexity_ratio": "perplexity ratio",
    "delta_p": "change in p(label)",
    "nll": "log-loss",
}


def as_text(ranked: Sequence[Ranked]) -> str:
    def wrapped(lines: list[str]) -> str:
        # A file's name stays in one piece, so that it can be copied.
        wrapper = textwrap.TextWrapper(_WIDTH, break_long_words=False, break_on_hyphens=False)
        return "\n".join(map(wrapper.fill, lines))

    tables = map(_aligned, _tables(ranked))
    return "\n\n".join([wrapped(wording.opening(ranked)), *tables, wrapped(wording.notes(ranked))])


def as_html(ranked: Sequence[Ranked]) -> str:
    def row(tag: str, cells: list[str]) -> str:
        return "<tr>" + "".join(f"<{tag}>{html.escape(cell)}</{tag}>" for cell in cells) + "</tr>"

    parts = [f"<p><b>{html.escape(line)}</b></p>" for line in wording.opening(ranked)]
    for head, *body in _tables(ranked):
        lines = "".join(row("td", cells) for cells in body)
        parts.append(f"<table><thead>{row('th', head)}</thead><tbody>{lines}</tbody></table>")
    return "\n".join(parts + [f"<p>{html.escape(note)}</p>" for note in wording.notes(ranked)])


def _tables(ranked: Sequence[Ranked]) -> list[Table]:
    if len(ranked) > 1:
        abreast = max(_WIDTH // (max(len(model.name) for model in ranked) + 18), 1)
        starts = range(0, len(ranked), abreast)
        worst = (_worst_rows(ranked[at : at + abreast], True) for at in starts)
        return [_ranking(ranked), _against_the_best(ranked), *worst]
    summary = ranked[0].summary
    spread = [_percentiles(summary), _worst_rows(ranked)] if ranked[0].rows.kl.any() else []
    return [_means(summary), *spread] if summary["rows"] else []


def _cell(value: float | None, key: str = "kl", digits: int = 4, sign: str = "") -> str:
    if value is None:
        return "-"
    if key in _PERCENT_DECIMALS:
        return f"{value:{sign}.{_PERCENT_DECIMALS[key]}%}"
    return f"{float(f'{value:.{digits}g}'):{sign}g}"  # so 1500, not 1.5e+03


def _mean(summary: Statistics, key: str) -> str:
    is_lower_bound = key in summary.get("floored_labels", {})
    digits = {"perplexity": 5, "target_perplexity": 5, "perplexity_ratio": 6}.get(key, 4)
    return ">= " * is_lower_bound + _cell(summary[key]["mean"], key, digits)


def _error(found: Statistics, key: str) -> str:
    return _cell(found["sem"], key, digits=2)


def _means(summary: Statistics) -> Table:
    table = [["", "mean", "standard error"]]
    for key in filter(summary.__contains__, _TITLES):
        table.append([_TITLES[key], _mean(summary, key), _error(summary[key], key)])
    if "rounding_kl" in summary and summary["kl"]["mean"] != 0:
        table.insert(2, ["  from rounding, about", _cell(summary["rounding_kl"], digits=2), ""])
    return table


def _percentiles(summary: Statistics) -> Table:
    kl = summary["kl"]
    levels = {f"{level}%": kl["percentiles"][level] for level in ("90", "99", "99.9")}
    columns = {"median": kl["median"], **levels, "maximum": kl["max"]}
    return [["", *columns], ["KL", *(_cell(value, digits=3) for value in columns.values())]]


def _ranking(ranked: Sequence[Ranked]) -> Table:
    summaries = [model.summary for model in ranked]
    columns = {
        "model": [*map(wording.name_of, ranked)],
        "mean KL": [_mean(each, "kl") for each in summaries],
        "standard error": [_error(each["kl"], "kl") for each in summaries],
    }
    if any("rounding_kl" in each for each in summaries):
        columns["rounding"] = [_cell(each.get("rounding_kl"), digits=2) for each in summaries]
    columns["99% KL"] = [_cell(each["kl"]["percentiles"]["99"], digits=3) for each in summaries]
    for key in filter(summaries[0].__contains__, ("same_top", "perplexity", "perplexity_ratio")):
        columns[_TITLES[key]] = [_mean(each, key) for each in summaries]
    return [[*columns], *map(list, zip(*columns.values(), strict=True))]


def _against_the_best(ranked: Sequence[Ranked]) -> Table:
    head, body = [f"minus {wording.name_of(ranked[0])}"], []
    for key in ranked[1].versus_best or {}:
        head += [_TITLES[key], *["standard error"] * (key == "kl"), "p"]
    for model in ranked[1:]:
        cells = [wording.name_of(model)]
        for key, found in (model.versus_best or {}).items():
            cells += [_cell(found["mean"], key, 3, "+"), *[_error(found, key)] * (key == "kl")]
            p = found["p"]
            cells.append("<0.001" if p is not None and p < 0.001 else _cell(p, digits=2))
        body.append(cells)
    return [head, *body]


def _worst_rows(ranked: Sequence[Ranked], by_name: bool = False) -> Table:
    """Give each model two columns: the positions of its worst rows, and their KLs."""
    columns = []
    for model in ranked:
        kl, positions = model.rows.kl, model.rows.positions
        values = worst_last(kl)
        least = np.partition(values, -min(_WORST_ROWS, len(kl)))[-_WORST_ROWS:].min()
        candidates = np.flatnonzero(values >= least)
        worst = candidates[np.argsort(-values[candidates], kind="stable")[:_WORST_ROWS]]
        title = f"worst in {wording.name_of(model)}" if by_name else "worst rows"
        columns.append([title, *(f"({', '.join(map(str, positions[row]))})" for row in worst)])
        columns.append(["KL", *(f"{kl[row]:.3g}" for row in worst)])
    return [*map(list, zip(*columns, strict=True))]


def _aligned(table: Table) -> str:
    first, *widths = (max(map(len, column)) for column in zip(*table, strict=True))
    return "\n".join(
        "  ".join([title.ljust(first), *map(str.rjust, cells, widths)]).rstrip()
        for title, *cells in table
    )
