"""Runs `ascend-ops` in a test's own folder."""

import csv
import shutil
from pathlib import Path

from ascend_ops._cli import main

CASES = Path(__file__).with_name("cases.csv")
NAMES = ["kl_terms", "kl_mean", "quantiles", "blend", "labels"]


def golden(*options, cases=CASES, data="data"):
    return main(["golden", str(cases), "--data", data, *options])


def check(*options, cases=CASES):
    return main(["check", str(cases), "--data", "data", "--outputs", "outputs", *options])


def copy_goldens_to_outputs():
    Path("outputs").mkdir(exist_ok=True)
    for path in Path("data").glob("*/golden_*"):
        shutil.copy(path, f"outputs/{path.parent.name}.bin")


def contents(folder):
    files = (path for path in Path(folder).rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def rows():
    with CASES.open(encoding="utf-8", newline="") as file:
        return [*csv.reader(file)]


def save(table, encoding="utf-8", **dialect):
    with Path("cases.csv").open("w", encoding=encoding, newline="") as file:
        csv.writer(file, **dialect).writerows(table)
    return "cases.csv"


def save_one(name, **cells):
    """Save a list with one of the sample's cases, and some of its cells replaced."""
    header, *others = rows()
    row = dict(zip(header, others[NAMES.index(name)], strict=True)) | cells
    return save([row.keys(), row.values()])
