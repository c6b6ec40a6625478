"""The memory floor as a contender: `floor.c`, compiled for this CPU on first use."""

import os
import shlex
import subprocess
import sysconfig
import tempfile
from collections.abc import Callable
from functools import cache, partial
from importlib.machinery import ExtensionFileLoader
from importlib.util import module_from_spec, spec_from_loader
from pathlib import Path
from typing import Any

import numpy as np

import ascend_ops
from ascend_ops._runtime.settings import most_kept_bytes

from .rows import Array, Idioms

_HUGE_PAGE = 2 * 2**20
_LARGE_BYTES = 32 * 2**20
"""From this size `ascend_ops` reuses a result, on whole huge pages, so the floor does too."""
# The floor tries streamed stores wherever `ascend_ops` may use them.
_STREAMED_BYTES = 32 * 2**20
_MOST_STREAMED_INPUTS = 3


@cache
def _compiled_move() -> Callable[..., None]:
    with tempfile.TemporaryDirectory() as folder:
        library = f"{folder}/_floor.so"
        flags = ["-O3", "-march=native", "-funroll-loops", "-shared", "-fPIC", "-pthread"]
        source = [f"-I{sysconfig.get_path('include')}", str(Path(__file__).with_suffix(".c"))]
        compiler = shlex.split(os.environ.get("CC", "cc"))
        subprocess.run([*compiler, *flags, *source, "-o", library], check=True)
        spec: Any = spec_from_loader("_floor", ExtensionFileLoader("_floor", library))
        return module_from_spec(spec).move


def _on_whole_huge_pages(size: int) -> Array:
    block = np.empty(size + 2 * _HUGE_PAGE, np.uint8)
    start = -block.ctypes.data % _HUGE_PAGE
    return block[start : start + size]


def on_threads(count: int) -> str:
    """Name the loop that runs on `count` threads, with plain stores."""
    return f"threads={count}"


def idioms(inputs: list[Array], result_bytes: int) -> Idioms:
    """Return the loop on one thread, on as many as `ascend_ops` uses, and with streamed stores."""
    move = _compiled_move()
    buffers = tuple(array.view(np.uint8) for array in inputs)
    allocate = (
        _on_whole_huge_pages if result_bytes >= _LARGE_BYTES else partial(np.empty, dtype="B")
    )
    if _LARGE_BYTES <= result_bytes <= most_kept_bytes():
        allocate = cache(allocate)

    def into_result(threads: int, streams: bool = False) -> Array:
        result = allocate(result_bytes)
        move(threads, result, buffers, streams)
        return result

    counts = sorted({1, ascend_ops.get_num_threads()})
    found: Idioms = {on_threads(count): partial(into_result, count) for count in counts}
    moved_bytes = result_bytes + sum(buffer.nbytes for buffer in buffers)
    if moved_bytes >= _STREAMED_BYTES and len(inputs) <= _MOST_STREAMED_INPUTS:
        found["past the caches"] = partial(into_result, counts[-1], streams=True)
    return found
