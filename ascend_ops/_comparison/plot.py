"""Draws a comparison with Matplotlib."""

import io

import numpy as np
from numpy.typing import NDArray

from .comparison import LogitsComparison
from .statistics import delta_p, finite

try:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
except ImportError as error:
    raise ImportError("a plot needs Matplotlib: pip install 'ascend_ops[plot]'") from error

_BINS = 60


class _Figure(Figure):
    """A figure that a notebook can show without pyplot, which would keep it alive."""

    def _repr_png_(self) -> bytes:
        png = io.BytesIO()
        self.savefig(png, format="png")
        return png.getvalue()


def draw(comparison: LogitsComparison) -> Figure:
    panels = 1 if comparison.nll is None else 2
    figure = _Figure(figsize=(5 * panels, 3.6), layout="constrained")
    axes = figure.subplots(1, panels, squeeze=False)[0]
    _draw_divergences(axes[0], comparison)
    if comparison.nll is not None and comparison.target_nll is not None:
        _draw_changes(axes[1], 100 * finite(delta_p(comparison.nll, comparison.target_nll)))
    title = f"Model against reference, on {len(comparison.kl):,} rows"
    share = comparison.summary()["same_top"]["mean"]
    figure.suptitle(title if share is None else f"{title}: same top class in {share:.1%}")
    return figure


def _draw_divergences(axes: Axes, comparison: LogitsComparison) -> None:
    """Draw histograms of both KLs. The legend counts rows that a logarithmic axis cannot show."""
    series = {"KL": comparison.kl, "reverse KL": comparison.reverse_kl}
    shown = {name: finite(values[values > 0]) for name, values in series.items()}
    logs = np.log10(np.concatenate([*shown.values()])).clip(-300, 300)
    edges = 10 ** np.histogram_bin_edges(logs, _BINS)
    for name, values in shown.items():
        hidden = len(series[name]) - len(values)
        label = f"{name} (not shown: {hidden:,} at 0, below or not finite)" if hidden else name
        axes.stairs(np.histogram(values.clip(edges[0], edges[-1]), edges)[0], edges, label=label)
    axes.set(xscale="log", xlabel="divergence of a row, in nats", ylabel="rows")
    axes.margins(y=0.3)
    axes.legend(loc="upper left", fontsize="small", frameon=False)


def _draw_changes(axes: Axes, changes: NDArray[np.float64]) -> None:
    reach = np.abs(changes).max(initial=0) or 1
    axes.hist(changes, _BINS + 1, range=(-reach, reach), log=len(changes) > 0, color="tab:green")
    axes.set(xlabel="change in the label's probability, in points", ylabel="rows")
