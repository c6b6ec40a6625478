"""Time `ascend-ops golden` and `check` on large float16 cases, and print a table.

The golden file stands in for a kernel's output. Temporary files take 6 bytes per element.
"""

import argparse
import csv
import tempfile
from pathlib import Path

from ..report import tables
from .command import time_command

_ROW = 2**15


def _cases(rows: int) -> dict[str, list[object]]:
    shape, scalar = (rows, _ROW), (1,)
    indices = (rows, _ROW // 16)
    return {
        "kl_div terms": ["kl_div_v2", (shape, shape), "float16", {"reduction": "none"}],
        "kl_div mean": ["kl_div_v2", (shape, shape), "float16", {}],
        "ndtri": ["ndtri", (shape,), "float16", {}],
        "eltwise sum of 2": ["eltwise", (shape, shape), "float16", {}],
        "one_hot depth 16": [
            "one_hot",
            (indices, scalar, scalar, scalar),
            ("int32", "int32", "float16", "float16"),
            {"depth": 16},
        ],
    }


def _measure(name: str, cells: list[object], folder: Path) -> list[tuple[float, int]]:
    cases = folder / "cases.csv"
    with cases.open("w", newline="") as file:
        header = ["testcase_name", "op_name", "input_shapes", "input_dtypes", "attributes"]
        csv.writer(file).writerows([header, [name, *cells]])
    writing = time_command("golden", cases, "--data", folder)
    next(folder.glob("*/golden_*")).rename(folder / f"{name}.bin")
    return [writing, time_command("check", cases, "--data", folder, "--outputs", folder)]


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.studies.checking", description=__doc__)
    parser.add_argument("--elements", type=int, default=2**30, help="default: 2^30")
    rows = max(parser.parse_args().elements // _ROW, 1)
    lines = []
    for name, cells in _cases(rows).items():
        with tempfile.TemporaryDirectory() as folder:
            runs = _measure(name, cells, Path(folder))
        rates = [
            f"{rows * _ROW / took / 1e6:.0f} M/s, {peak / 2**20:.0f} MiB" for took, peak in runs
        ]
        lines.append([name, *rates])
    print(tables.table(["case", "`golden`", "`check`"], lines))


if __name__ == "__main__":
    main()
