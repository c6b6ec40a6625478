"""Write the sweeps' tables into docs/accuracy.md, and draw its plot."""

import re
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from tests.accuracy import peers
from tests.accuracy.results import OURS
from tests.accuracy.sweeps import SWEEPS

PAGE = Path(__file__).parents[2] / "docs" / "accuracy.md"
COLOURS = {OURS: "#0072b2", "SciPy": "#009e73", "PyTorch": "#d55e00", "JAX": "#cc79a7"}
NDTRI_AXES = {"xlabel": "|ndtri(p)|", "ylabel": "largest error (ULP)"}
ROWS_AXES = {"xlabel": "log10 of the true KL", "ylabel": "largest error / bound", "yscale": "log"}
PANELS = {
    "ndtri-float32": NDTRI_AXES,
    "ndtri-float64": NDTRI_AXES,
    "rows-float32-ordinary": ROWS_AXES,
    "rows-float64-ordinary": ROWS_AXES,
}


def _table(header, rows):
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *rows])


def _error(record, bound):
    """Rounded up, so that the figure is itself a bound on what was seen."""
    error = record["error"]
    if error >= 1000:
        return f"{error:.1e}"
    digits = 5 if bound == 0.5 else 2
    return f"{np.ceil(error * 10**digits) / 10**digits:.{digits}f}"


def _inputs(name, record):
    # The shortest decimal that gives the input back; float32 holds the half types too.
    number = np.float64 if "float64" in name else np.float32

    def show(key, value):
        if key == "KL":
            return f"{value:.1e}"
        return str(number(value) if isinstance(value, float) else value)

    return ", ".join(f"{key}={show(key, value)}" for key, value in record["inputs"].items())


def _errors_table(results, unit):
    rows = [
        [sweep.title, f"{results[name][OURS]['count']:,}", f"{sweep.bound:g}"]
        + [
            _error(results[name][lib], sweep.bound) if lib in results[name] else ""
            for lib in COLOURS
        ]
        for name, sweep in SWEEPS.items()
        if sweep.unit == unit
    ]
    return _table([f"largest error, in {unit}", "inputs", "allowed", *COLOURS], rows)


def _inputs_table(results):
    rows = [
        [sweep.title]
        + [_inputs(name, results[name][lib]) if lib in results[name] else "" for lib in COLOURS]
        for name, sweep in SWEEPS.items()
        if results[name][OURS]["error"]
    ]
    return _table(["worst input", *COLOURS], rows)


def write_tables(results):
    sections = {
        "versions": "Peers: " + ", ".join(map(" ".join, peers.VERSIONS.items())) + ".",
        "ulp": _errors_table(results, "ULP"),
        "bounds": _errors_table(results, "bounds"),
        "inputs": _inputs_table(results),
    }
    pattern = r"(<!-- generated: (\w+) -->\n).*?(<!-- end -->)"
    text = re.sub(
        pattern, lambda m: f"{m[1]}{sections[m[2]]}\n{m[3]}", PAGE.read_text(), flags=re.S
    )
    PAGE.write_text(text)


def draw_plot(results):
    figure = Figure(figsize=(10, 6.4), layout="constrained")
    for axes, (name, labels) in zip(figure.subplots(2, 2).flat, PANELS.items(), strict=True):
        for library, colour in COLOURS.items():
            style = {"linewidth": 2.2, "zorder": 3} if library == OURS else {"linewidth": 1.1}
            axes.plot(
                *np.transpose(results[name][library]["curve"]), color=colour, label=library, **style
            )
        axes.axhline(SWEEPS[name].bound, color="0.3", linestyle=":", label="our bound")
        axes.set(title=SWEEPS[name].title.replace("`", "").removesuffix(", ordinary"), **labels)
        axes.spines[["top", "right"]].set_visible(False)
        if labels is NDTRI_AXES:
            axes.set_ylim(bottom=0)
    figure.legend(
        *axes.get_legend_handles_labels(), loc="outside upper center", ncols=5, frameon=False
    )
    figure.savefig(PAGE.with_suffix(".png"), dpi=100, metadata={"Software": None})
