"""Run the accuracy sweeps, and rewrite the tables and the plot of docs/accuracy.md.

The last, `checker`, calibrates `testing.check` and rewrites the table in docs/testing.md.
"""

import argparse
import sys
from collections import defaultdict

import numpy as np

from tests.accuracy import report, results
from tests.accuracy.results import OURS
from tests.accuracy.sweeps import SWEEPS
from tests.checking import calibration

CURVE_POINTS = 30
NAMES = (*SWEEPS, "checker")


def curve(positions, errors):
    """The largest error in each of some equal intervals, as [middle, error] pairs."""
    finite = np.isfinite(positions)
    positions, errors = positions[finite].astype(float), errors[finite]
    edges = np.histogram_bin_edges(positions, CURVE_POINTS)
    bins = np.digitize(positions, edges[1:-1])
    points = [((edges[i] + edges[i + 1]) / 2, errors[bins == i].max()) for i in np.unique(bins)]
    return [[float(f"{value:.3g}") for value in point] for point in points]


def measure(name):
    records = defaultdict(lambda: {"count": 0, "error": -1})
    points = defaultdict(list)
    for batch in SWEEPS[name].batches():
        record, worst = records[batch.library], np.argmax(batch.errors)
        record["count"] += batch.count
        if batch.errors[worst] > record["error"]:
            record.update(error=float(batch.errors[worst]), inputs=batch.inputs(worst))
        if name in report.PANELS:
            points[batch.library].append((batch.positions, batch.errors))
    for library, pairs in points.items():
        records[library]["curve"] = curve(*np.concatenate(pairs, axis=1))
    return records


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.accuracy", description=__doc__)
    parser.add_argument("prefix", nargs="*", help=f"run only these sweeps: {', '.join(NAMES)}")
    prefixes = tuple(parser.parse_args().prefix) or ("",)
    for prefix in prefixes:
        if not any(name.startswith(prefix) for name in NAMES):
            parser.error(f"no sweep starts with {prefix!r}; there are {', '.join(NAMES)}")

    missed = []
    for name, sweep in SWEEPS.items():
        if name.startswith(prefixes):
            print(f"{name:38}", end="", flush=True)
            records = measure(name)
            results.save(results.load() | {name: records})
            ours = records[OURS]
            print(f"{ours['error']:.5f} of {sweep.bound:g} {sweep.unit} at {ours['inputs']}")
            if ours["error"] > sweep.bound:
                missed.append(name)
    if any(name.startswith(prefixes) for name in SWEEPS):
        report.write_tables(results.load())
        report.draw_plot(results.load())
    if "checker".startswith(prefixes):
        missed += calibration.run()
    if missed:
        sys.exit(f"Over the bound: {', '.join(missed)}")


if __name__ == "__main__":
    main()
