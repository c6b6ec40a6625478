"""Lays out the summary of a comparison, as text and as HTML."""

import html
import textwrap
from typing import Any

from .statistics import PERCENTILES, Statistics

Table = list[list[str]]

_MEANS = {
    "same_top": "same top class",
    "perplexity": "perplexity",
    "target_perplexity": "reference's perplexity",
    "perplexity_ratio": "perplexity ratio",
}
_DISTRIBUTIONS = {"kl": "KL", "reverse_kl": "reverse KL", "delta_p": "change in p(label)"}
_ROW_VALUES = {
    "kl": "KL",
    "reverse_kl": "reverse KL",
    "nll": "model's log-loss",
    "target_nll": "reference's log-loss",
}


def as_text(summary: Statistics) -> str:
    blocks = [_heading(summary), *map(_aligned, _tables(summary))]
    return "\n\n".join(blocks + [textwrap.fill(note, 80) for note in _notes(summary)])


def as_html(summary: Statistics) -> str:
    def row(tag: str, cells: list[str]) -> str:
        return "<tr>" + "".join(f"<{tag}>{html.escape(cell)}</{tag}>" for cell in cells) + "</tr>"

    parts = [f"<p><b>{html.escape(_heading(summary))}</b></p>"]
    for head, *body in _tables(summary):
        lines = "".join(row("td", cells) for cells in body)
        parts.append(f"<table><thead>{row('th', head)}</thead><tbody>{lines}</tbody></table>")
    return "\n".join(parts + [f"<p>{html.escape(note)}</p>" for note in _notes(summary)])


def _heading(summary: Statistics) -> str:
    return f"Model against reference, on {_rows(summary['rows'])}"


def _rows(count: int) -> str:
    return f"{count:,} row{'s' * (count != 1)}"


def _cell(key: str, value: float | None) -> str:
    if value is None:
        return "-"
    return f"{value:.3%}" if key in ("same_top", "delta_p") else f"{value:.6g}"


def _tables(summary: Statistics) -> list[Table]:
    means = [["", "mean", "standard error"]]
    for key, title in _MEANS.items():
        if key in summary:
            means.append([title, *(_cell(key, summary[key][each]) for each in ("mean", "sem"))])

    columns = {key: _by_line(summary[key]) for key in _DISTRIBUTIONS if key in summary}
    distributions = [["", *(_DISTRIBUTIONS[key] for key in columns)]]
    for line in [*columns.values()][-1]:
        cells = (_cell(key, own[line]) if line in own else "" for key, own in columns.items())
        distributions.append([line, *cells])
    return [means, distributions]


def _by_line(found: Statistics) -> dict[str, Any]:
    middle = len(PERCENTILES) // 2
    ranks = [(f"{level}%", found["percentiles"][level]) for level in PERCENTILES]
    ranks.insert(middle, ("median", found["median"]))
    lines = {"mean": found["mean"], "standard error": found["sem"]}
    lines |= {"root mean square": found["rms"]} if "rms" in found else {}
    return lines | {"maximum": found["max"], **dict(reversed(ranks)), "minimum": found["min"]}


def _aligned(table: Table) -> str:
    first, *widths = (max(map(len, column)) for column in zip(*table, strict=True))
    return "\n".join(
        "  ".join([title.ljust(first), *map(str.rjust, cells, widths)]).rstrip()
        for title, *cells in table
    )


def _notes(summary: Statistics) -> list[str]:
    sentences = []
    for key, counts in summary.get("non_finite", {}).items():
        kinds = {"NaN": counts["nan"], "infinite": counts["inf"]}
        found = " and ".join(f"{kind} in {_rows(count)}" for kind, count in kinds.items() if count)
        sentences.append(f"The {_ROW_VALUES[key]} is {found}.")
    notes = (
        [" ".join([*sentences, "The statistics that depend on these leave those rows out."])]
        if sentences
        else []
    )
    return notes + ([summary["note"]] if "note" in summary else [])
