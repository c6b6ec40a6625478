"""Model the speed-up that each call's split into tasks allows on 16 and 64 threads.

It builds a copy of the package whose pool is `modelled_pool.c`. The model covers the tasks' times
and their dependencies. It ignores shared memory bandwidth, so it is an upper bound.

A first 64 MiB result has only 32 huge pages, each zeroed by one thread, which the cases with `out`
are spared. A short call is held back by its serial start and by the waits between its passes.
"""

import ctypes
import shutil
import subprocess
import sys
import time
from collections.abc import Callable
from math import prod
from pathlib import Path
from typing import Any

from ..harness import data, ours
from ..harness.results import duration
from ..harness.rows import Case
from ..report import tables
from ..suites import cases
from ..suites import targets as suites

_THREADS = (16, 64)
_REPEATS = 15
_COPY = Path("build/modelled").resolve()


def _build() -> None:
    for folder in ("ascend_ops", "csrc"):
        shutil.copytree(folder, _COPY / folder, dirs_exist_ok=True)
    for name in ("setup.py", "pyproject.toml", "README.md"):
        shutil.copy2(name, _COPY)
    shutil.copy(Path(__file__).with_name("modelled_pool.c"), _COPY / "csrc/engine/pool.c")
    command = [sys.executable, "setup.py", "--quiet", "build_ext", "--inplace"]
    subprocess.run(command, cwd=_COPY, check=True)


def _shapes() -> list[tuple[Case, int]]:
    large = [*suites.ONE_OF_EACH, cases.eltwise("sum", 8)]
    large += [cases.laid_out(case, "out") for case in (suites.NDTRI, suites.ADD, suites.ONE_HOT)]
    logits = [suites.TOKENS, (6, cases.VOCABULARY), (10**6, 10)]
    sums = [(4096, 1024), suites.TOKENS[::-1]]
    return [
        *((case, suites.LARGE) for case in large),
        *((cases.logits_along(shape, -1, masked=False), prod(shape)) for shape in logits),
        *((cases.kl_div_along(shape, 0, masked=False), prod(shape)) for shape in sums),
    ]


def _seconds(run: Callable[[], Any], savings: ctypes.c_int64) -> float:
    savings.value = 0
    start = time.perf_counter()
    result = run()
    elapsed = time.perf_counter() - start
    del result
    return elapsed - savings.value * 1e-9


def main() -> None:
    _build()
    package = ours.other_build(_COPY)
    savings = ctypes.c_int64.in_dll(ctypes.CDLL(package._ascend_ops.__file__), "modelled_savings")
    lines = []
    for case, size in _shapes():
        data.sample.cache_clear()
        run = ours.bind(case.operator, case.build("float32", size), package)
        # An interruption of any one task can delay the modelled call, so take the best time.
        best = dict.fromkeys((1, *_THREADS), float("inf"))
        for threads in [*best] * _REPEATS:
            package.set_num_threads(threads)
            best[threads] = min(best[threads], _seconds(run, savings))
        cells = [f"{best[1] / best[n]:.1f}x, {best[1] / best[n] / n:.0%}" for n in _THREADS]
        lines.append([case.name, duration(best[1]), *cells])
    print(tables.table(["case", "one thread", *(f"{n} threads" for n in _THREADS)], lines))


if __name__ == "__main__":
    main()
