"""Draws the KL of one model or several, with Matplotlib."""

import io
import textwrap
from collections.abc import Sequence
from typing import Any

import numpy as np

from . import wording
from .measured import within_sequences
from .ranking import Ranked
from .statistics import worst_last

try:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
    from matplotlib.lines import Line2D
    from matplotlib.ticker import FuncFormatter, MaxNLocator
except ImportError as error:
    raise ImportError("a plot needs Matplotlib: pip install 'ascend_ops[plot]'") from error

_TAIL_POINTS, _POSITION_BINS = 400, 32
_MARKERS = {"mean": "o", "99th percentile": "D"}
# A logarithmic axis overflows near the ends of float64.
_SMALLEST, _LARGEST = 1e-30, 1e30


class _Figure(Figure):
    """A figure that a notebook can show without pyplot, which would keep it alive."""

    def _repr_png_(self) -> bytes:
        png = io.BytesIO()
        self.savefig(png, format="png")
        return png.getvalue()


def draw(ranked: Sequence[Ranked]) -> Figure:
    figure = _Figure(figsize=(10, 4.4 + 0.22 * len(ranked)), layout="constrained")
    tail, by_position = figure.subplots(1, 2)
    lines = []
    for place, model in enumerate(ranked):
        style = {"color": f"C{place % 10}", "linestyle": ["-", "--", ":"][place // 10 % 3]}
        lines.append(_draw_tail(tail, model, style))
        _draw_by_position(by_position, model, style)
    _label_tail(tail, ranked)
    has_sequences = ranked[0].rows.positions.shape[1] > 1
    by_position.set(xlabel="position in the sequence" if has_sequences else "row", ylabel="mean KL")
    by_position.xaxis.set_major_locator(MaxNLocator(integer=True))
    by_position.grid(alpha=0.3)
    means = [mean for model in ranked if (mean := model.summary["kl"]["mean"]) and mean > 0]
    if means and max(means) > 10 * min(means):
        by_position.set_yscale("log", nonpositive="mask")
    else:
        by_position.set_ylim(bottom=0)

    # Names are set afterwards, as a legend drops one that starts with _, and reads $ as math.
    legend = figure.legend(lines, ["name"] * len(lines), loc="outside lower left", frameon=False)
    for text, model in zip(legend.get_texts(), ranked, strict=True):
        text.set(text=_caption(model), parse_math=False)
    title = "\n".join(textwrap.fill(line, 110) for line in wording.opening(ranked))
    figure.suptitle(title, x=0.01, ha="left", fontsize="medium", parse_math=False)
    return figure


def _marked(model: Ranked) -> dict[str, float | None]:
    kl = model.summary["kl"]
    return {"mean": kl["mean"], "99th percentile": kl["percentiles"]["99"]}


def _caption(model: Ranked) -> str:
    figures = (
        f"{title} {'not finite' if value is None else format(value, '.3g')}"
        for title, value in _marked(model).items()
    )
    return textwrap.fill(f"{wording.name_of(model)}: {', '.join(figures)}", 110)


def _draw_tail(axes: Axes, model: Ranked, style: dict[str, Any]) -> Line2D:
    """Draw the share of rows that reach each KL. An arrow marks those that are not finite."""
    falling = np.sort(worst_last(model.rows.kl))[::-1]
    rows = len(falling)
    ranks = np.unique(np.geomspace(1, max(rows, 1), _TAIL_POINTS).round().astype(int))[:rows]
    kl = falling[ranks - 1]
    is_shown = np.isfinite(kl) & (kl > 0)
    (line,) = axes.plot(kl[is_shown].clip(_SMALLEST, _LARGEST), ranks[is_shown] / rows, **style)
    if spoilt := np.isinf(falling).sum():
        at_edge = axes.get_yaxis_transform()
        axes.plot(1, spoilt / rows, ">", color=style["color"], transform=at_edge, clip_on=False)
    for title, value in _marked(model).items():
        if value is not None and _SMALLEST < value < _LARGEST:
            share = max(int(np.sum(falling >= value)), 1) / rows
            axes.plot(value, share, _MARKERS[title], color=style["color"], mec="white", zorder=3)
    return line


def _label_tail(axes: Axes, ranked: Sequence[Ranked]) -> None:
    if not any(np.size(line.get_xdata()) for line in axes.lines if line.get_marker() != ">"):
        axes.set(xlim=(1e-6, 1), ylim=(1e-3, 1))  # A logarithmic axis cannot scale to nothing.
    axes.set(xscale="log", yscale="log", xlabel="KL of a row, in nats")
    axes.set_ylabel("share of rows with at least that KL")
    axes.yaxis.set_major_formatter(FuncFormatter(lambda share, _: f"{100 * share:g}%"))
    axes.tick_params(which="minor", labelleft=False, labelrotation=45)
    # The best rows span many decades and decide nothing, so the tail gets the room.
    starts = [model.summary["kl"]["percentiles"]["10"] for model in ranked]
    left, right = axes.get_xlim()
    start = min((each for each in starts if each and each > 0), default=left)
    axes.set_xlim(left=start / 1.5 if left < start / 1.5 < right else left)
    axes.grid(alpha=0.3)
    keys = [Line2D([], [], marker=marker, color="gray", ls="") for marker in _MARKERS.values()]
    axes.legend(keys, _MARKERS, loc="lower left", frameon=False)


def _draw_by_position(axes: Axes, model: Ranked, style: dict[str, Any]) -> None:
    """Plot the mean KL in bins of positions. A bin whose mean is not finite leaves a gap."""
    kl, positions = model.rows.kl, within_sequences(model.rows.positions)
    if not positions.size:
        return
    places = positions[:, -1]
    bins = (places - places.min()) // (np.ptp(places) // _POSITION_BINS + 1)
    with np.errstate(all="ignore"):
        centres, means = (np.bincount(bins, each) / np.bincount(bins) for each in (places, kl))
    axes.plot(centres, np.where(means < _LARGEST, means, np.nan), marker=".", **style)
