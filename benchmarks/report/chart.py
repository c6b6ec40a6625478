"""Draws the `main` suite's speed ratios, and the `sweep` suite's time per element."""

from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..harness.results import ONE_THREAD, Result, size_name
from .tables import grouped


def _ratios(axes: Axes, results: list[Result]) -> None:
    operators = list(grouped(results, lambda result: result.operator))
    by_size = grouped(sorted(results, key=lambda r: r.size), lambda r: size_name(r.size))
    jitter = np.random.default_rng(0)
    for rank, (size, rows) in enumerate(by_size.items()):
        lanes = np.array([operators.index(row.operator) for row in rows], float)
        lanes += (rank - (len(by_size) - 1) / 2) * 0.27 + jitter.uniform(-0.08, 0.08, len(rows))
        axes.scatter([row.ratio for row in rows], lanes, 14, alpha=0.7, linewidths=0, label=size)
    axes.axvline(1, color="black", linewidth=1)
    axes.set_xscale("log", base=2)
    axes.xaxis.set_major_formatter("{x:g}x")
    axes.set_yticks(range(len(operators)), operators)
    axes.invert_yaxis()
    axes.set(title="Speed over the fastest peer", xlabel="one dot for each case and dtype")
    axes.legend(title="elements", frameon=False, loc="upper left", bbox_to_anchor=(1, 1))


def _sweep(axes: Axes, results: list[Result]) -> None:
    for case, rows in grouped(sorted(results, key=lambda r: r.size), lambda r: r.case).items():
        sizes = np.array([row.size for row in rows])
        (line,) = axes.plot(sizes, 1e9 / sizes * [row.seconds() for row in rows], label=case)
        alone = 1e9 / sizes * [row.seconds(ONE_THREAD) for row in rows]
        axes.plot(sizes, alone, ":", color=line.get_color())
    axes.set_xscale("log", base=2)
    axes.set_yscale("log")
    axes.yaxis.set_major_formatter("{x:g}")
    axes.set(title="float32 at every power of two (dotted: one thread)")
    axes.set(xlabel="elements", ylabel="ns per element")
    axes.legend(frameon=False, loc="upper right")


def draw(path: Path, main: list[Result], sweep: list[Result]) -> None:
    panels = [(plot, results) for plot, results in ((_ratios, main), (_sweep, sweep)) if results]
    figure = Figure((9, 4 * len(panels)), layout="constrained")
    for index, (plot, results) in enumerate(panels, 1):
        axes = figure.add_subplot(len(panels), 1, index)
        axes.grid(alpha=0.25)
        axes.spines[["top", "right"]].set_visible(False)
        plot(axes, results)
    figure.savefig(path, dpi=110)
