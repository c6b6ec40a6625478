"""MKL's high-accuracy vector kernels, on one thread, for the instruction set that we are using.

They are called by their internal names, because MKL's public functions are scalar on AMD's CPUs.
"""

import ctypes
import os
from functools import cache, partial
from importlib.metadata import files
from typing import Any

import numpy as np

import ascend_ops

from ..harness.rows import Array, Idioms

_CODES = {"avx512": "Z0", "avx2": "L9"}


@cache
def _library(name: str) -> ctypes.CDLL:
    (path,) = (file for file in files("mkl") or [] if file.name.startswith(f"libmkl_{name}.so"))
    return ctypes.CDLL(str(path.locate()), os.RTLD_LAZY | os.RTLD_GLOBAL)


def _idioms(function: str, x: Array) -> Idioms:
    _library("rt").vmlGetMode()  # This loads what the kernels call for special values.
    isa, letter = ascend_ops.runtime_info()["isa"], {4: "s", 8: "d"}[x.itemsize]
    kernel = getattr(
        _library(f"vml_{isa}"), f"mkl_vml_kernel_{letter}{function}_{_CODES[isa]}HAynn"
    )
    kernel.argtypes = [ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p]

    def run() -> Any:
        result = np.empty_like(x)
        kernel(x.size, x.ctypes.data, result.ctypes.data)
        return result

    return {"high accuracy": run}


ndtri = partial(_idioms, "CdfNormInv")
ndtr = partial(_idioms, "CdfNorm")
