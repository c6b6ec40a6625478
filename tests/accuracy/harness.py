"""Compile harness.c and call it on contiguous arrays."""

import ctypes
import functools
import platform
import tempfile
from pathlib import Path

import numpy as np

from tests.support.compiler import build_shared_library

SOURCES = Path(__file__).parents[2] / "csrc"
# The largest errors measured, rounded up. They catch regressions, and are not promised to users.
LOG_MAX_ULP = 5
EXP_MAX_ULP = 1


@functools.cache
def _library():
    # Windows cannot delete a library that is loaded.
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as directory:
        path = Path(directory, "harness.so")
        # This never leaves the machine, and native code makes fmaf one instruction.
        native = "-mcpu=native" if platform.machine() in ("arm64", "aarch64") else "-march=native"
        flags = ["-std=c11", "-O3", native, "-ffp-contract=off", "-I", SOURCES]
        build_shared_library(Path(__file__).with_suffix(".c"), path, *flags)
        return ctypes.CDLL(str(path))


def _call(name, values, result):
    getattr(_library(), name)(values.ctypes, result.ctypes, ctypes.c_size_t(values.size))
    return result


def log(x):
    return _call("kernel_log", x, np.empty_like(x))


def exp(x):
    return _call("kernel_exp", x, np.empty_like(x))


def in_long_double(name, values, estimates):
    return _call(f"long_{name}", values, estimates.astype(np.longdouble))
