"""Time the unary functions on float64 scalars in a Numba loop, beside SciPy's C functions."""

import ctypes
import timeit
from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from numba.extending import get_cython_function_address

import ascend_ops

from ..harness.rows import Array
from ..report import tables
from ..suites import cases

_SIZE = 2**14
_SCIPY_NAMES = {
    "ndtri": "ndtri",
    "ndtr": "__pyx_fuse_1ndtr",
    "log_ndtr": "__pyx_fuse_1log_ndtr",
    "ndtri_exp": "ndtri_exp",
}


def _loop_over(function: Any) -> Callable[[Array], Array]:
    @numba.njit
    def loop(x: Array) -> Array:
        result = np.empty_like(x)
        for i in range(len(x)):
            result[i] = function(x[i])
        return result

    return loop


def _time(name: str) -> list[str]:
    (x,) = cases.of_normal(name).build("float64", _SIZE).args
    address = get_cython_function_address("scipy.special.cython_special", _SCIPY_NAMES[name])
    theirs = ctypes.CFUNCTYPE(ctypes.c_double, ctypes.c_double)(address)
    loops = [_loop_over(getattr(ascend_ops, name)), _loop_over(theirs)]
    np.testing.assert_allclose(*(loop(x) for loop in loops), rtol=1e-9)
    rounds = [[timeit.timeit(lambda f=f: f(x), number=5) for f in loops] for _ in range(100)]
    ours, scipy = np.median(rounds, axis=0) / 5 / _SIZE * 1e9
    return [f"`{name}`", f"{ours:.1f} ns", f"{scipy:.1f} ns", f"{scipy / ours:.2f}x"]


if __name__ == "__main__":
    print(tables.table(["function", "ours", "SciPy's", "ratio"], map(_time, _SCIPY_NAMES)))
