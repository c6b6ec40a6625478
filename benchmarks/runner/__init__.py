"""Runs a suite's rows, in the process and the order that they need."""

import os
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import lru_cache
from multiprocessing import get_context
from unittest.mock import patch

import numpy as np

from ..harness import data
from ..harness.results import Result
from ..harness.rows import Row, Suite
from . import cluster
from .measure import Settings, measure


def settle_allocator() -> None:
    # glibc raises its mmap threshold to the largest mapped block freed so far, up to 32 MiB. Raise
    # it all the way, as in a long-running program, so that no row depends on those before it.
    np.empty(2**25 - 2**16, np.uint8)


@lru_cache(maxsize=1)
def _start_group(dtype: str, size: int) -> None:
    """Free the cached inputs. `lru_cache` makes this run only when the dtype or size changes."""
    data.sample.cache_clear()
    settle_allocator()


def _run_row(suite: Suite, row: Row, settings: Settings) -> Result:
    _start_group(row.dtype, row.size)
    if suite.name == "dask":
        return cluster.measure(row, settings.rounds)
    return measure(suite, row, settings)


def run(suite: Suite, settings: Settings) -> Iterator[Result]:
    rows = sorted(suite.rows, key=lambda row: (row.size, row.dtype))
    if not suite.environment:
        yield from (_run_row(suite, row, settings) for row in rows)
        return
    with (
        patch.dict(os.environ, suite.environment),
        ProcessPoolExecutor(1, get_context("spawn")) as process,
    ):
        yield from (process.submit(_run_row, suite, row, settings).result() for row in rows)
