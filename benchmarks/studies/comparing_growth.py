"""Show how the cost of a comparison grows with its rows and its models, and print a table.

At the default size the temporary files take 6.2 GB, and each 2.1 GB of memory while it is written.
"""

import argparse
import multiprocessing
import tempfile
import time
from pathlib import Path

import numpy as np

import ascend_ops

from ..harness import data
from ..report import tables
from ..suites.cases import VOCABULARY
from .command import time_command

_LENGTH, _BATCHES, _RUNS = 128, 600, 2


def _write(path: Path, distribution: str, order: str, sequences: int) -> None:
    logits = data.sample(distribution, "float32", sequences * _LENGTH * VOCABULARY)
    np.save(path, logits.reshape((sequences, _LENGTH, VOCABULARY), order=order))


def _commands(sequences: int) -> dict[str, str]:
    with tempfile.TemporaryDirectory() as folder:
        files = [("student", "C"), ("student", "F"), ("teacher", "C")]
        model, fortran, reference = paths = [Path(folder, "".join(each) + ".npy") for each in files]
        # Write in another process, since the command inherits this one's peak memory.
        with multiprocessing.Pool(1, maxtasksperchild=1) as pool:
            jobs = [(path, *each, sequences) for path, each in zip(paths, files, strict=True)]
            pool.starmap(_write, jobs, chunksize=1)

        def cost(*models: Path) -> str:
            runs = (
                time_command("compare", *models, "--reference", reference) for _ in range(_RUNS)
            )
            seconds, peak = min(runs)
            return f"{seconds:.2f} s, {peak / 2**20:.0f} MiB"

        return {
            "one model": cost(model),
            "one model, in Fortran order": cost(fortran),
            "three models together": cost(model, model, model),
        }


def _sum(batches: int) -> str:
    pair = (data.sample(name, "float32", 4 * _LENGTH * 8) for name in ("student", "teacher"))
    batch = ascend_ops.compare_logits(*(each.reshape(4, _LENGTH, 8) for each in pair))
    batch.summary()  # The first one imports modules.
    start = time.perf_counter()
    sum([batch] * batches).summary()
    return f"{time.perf_counter() - start:.2f} s"


def main() -> None:
    parser = argparse.ArgumentParser(
        "python -m benchmarks.studies.comparing_growth", description=__doc__
    )
    parser.add_argument("--sequences", type=int, default=8, help="of 128 tokens (default: 8)")
    sequences = parser.parse_args().sequences
    small, large = _commands(sequences), _commands(10 * sequences)
    lines = [[f"{job}, {sequences * _LENGTH:,} rows", small[job], large[job]] for job in small]
    job = f"`sum` and `summary()` of {_BATCHES} comparisons of {4 * _LENGTH} rows"
    lines.append([job, _sum(_BATCHES), _sum(10 * _BATCHES)])
    print(tables.table(["job", "time, peak resident set", "ten times as many"], lines))


if __name__ == "__main__":
    main()
