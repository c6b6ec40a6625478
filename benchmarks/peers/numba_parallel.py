"""Parallel Numba loops, for contiguous inputs and no `out`. Numba has no half types."""

import ctypes
from collections.abc import Callable
from functools import partial
from typing import Any

import numba
import numpy as np
from numba import prange
from numba.extending import get_cython_function_address

from ..harness.rows import Array, Idioms

# Every fast-math flag but those that assume away NaN and infinity.
_parallel = numba.njit(parallel=True, fastmath={"reassoc", "contract", "arcp", "afn", "nsz"})
_scipy_ndtri = ctypes.CFUNCTYPE(ctypes.c_double, ctypes.c_double)(
    get_cython_function_address("scipy.special.cython_special", "ndtri")
)
_TILE = 2048
_MODES = ("product", "sum", "max")


def _flat(*arrays: Array) -> bool:
    dtype = arrays[0].dtype
    return dtype.itemsize > 2 and all(a.ndim == 1 and a.dtype == dtype for a in arrays)


def _into_fresh(loop: Callable[..., None], shape: Any, dtype: np.dtype, *args: Any) -> Idioms:
    def run() -> Array:
        result = np.empty(shape, dtype)  # NumPy asks for huge pages; Numba's allocator does not
        loop(result, *args)
        return result

    return {"prange": run}


@_parallel
def _ndtri(result: Array, p: Array) -> None:
    for i in prange(p.size):
        result[i] = _scipy_ndtri(p[i])


def ndtri(p: Array, **options: Any) -> Idioms:
    return _into_fresh(_ndtri, p.shape, p.dtype, p) if _flat(p) and not options else {}


@numba.njit(inline="always")
def _kl_term(x: Any, t: Any, log_target: bool) -> Any:
    if log_target:
        return np.exp(t) * (t - x)
    return t * (np.log(t) - x) if t > 0 else t


@_parallel
def _kl_terms(result: Array, x: Array, target: Array, log_target: bool) -> None:
    for i in prange(x.size):
        result[i] = _kl_term(x[i], target[i], log_target)


@_parallel
def _kl_sum(x: Array, target: Array, log_target: bool) -> float:
    total = 0.0
    for i in prange(x.size):
        total += _kl_term(x[i], target[i], log_target)
    return total


def kl_div(
    x: Array, target: Array, reduction: str, log_target: bool = False, **options: Any
) -> Idioms:
    if options or not _flat(x, target):
        return {}
    if reduction == "none":
        return _into_fresh(_kl_terms, x.shape, x.dtype, x, target, log_target)
    return {"prange": partial(_kl_sum, x, target, log_target)}


@_parallel
def _kl_rows(result: Array, logits: Array, target_logits: Array) -> None:
    for row in prange(len(logits)):
        student, teacher = logits[row], target_logits[row]
        student_top, teacher_top = student.max(), teacher.max()
        student_total = total = weighted = 0.0
        for k in range(len(student)):
            s, t = student[k] - student_top, teacher[k] - teacher_top
            weight = np.exp(t)
            student_total += np.exp(s)
            total += weight
            weighted += weight * (t - s)
        result[row] = weighted / total + np.log(student_total / total)


def kl_div_with_logits(
    logits: Array, target_logits: Array, reduction: str, axis: int, where: Array | None
) -> Idioms:
    if axis != -1 or where is not None or logits.itemsize == 2:
        return {}
    return _into_fresh(_kl_rows, len(logits), logits.dtype, logits, target_logits)


@numba.njit(fastmath={"contract"})
def _fold_tile(total: Array, values: Array, mode: int, weight: Any) -> None:
    if mode == 0:
        for i in range(total.size):
            total[i] *= values[i]
    elif mode == 1:
        for i in range(total.size):
            total[i] += weight * values[i]
    else:
        for i in range(total.size):
            total[i] = np.maximum(total[i], values[i])


@_parallel
def _eltwise(result: Array, inputs: Any, mode: int, weights: Array) -> None:
    for tile in prange((result.size + _TILE - 1) // _TILE):
        start = tile * _TILE
        total, first = result[start : start + _TILE], inputs[0][start : start + _TILE]
        for i in range(total.size):
            total[i] = weights[0] * first[i]
        for k in range(1, len(inputs)):
            _fold_tile(total, inputs[k][start : start + _TILE], mode, weights[k])


def eltwise(
    inputs: list[Array], mode: str, coeff: list[float] | None = None, **options: Any
) -> Idioms:
    if options or not _flat(*inputs):
        return {}
    first = inputs[0]
    weights = np.array(coeff or [1] * len(inputs), first.dtype)
    arguments = (tuple(inputs), _MODES.index(mode), weights)
    return _into_fresh(_eltwise, first.shape, first.dtype, *arguments)


@_parallel
def _one_hot_last(result: Array, x: Array, on: Any, off: Any) -> None:
    for i in prange(x.size):
        for k in range(result.shape[1]):
            result[i, k] = off
        result[i, x[i]] = on


@_parallel
def _one_hot_first(result: Array, x: Array, on: Any, off: Any) -> None:
    for k in prange(len(result)):
        for i in range(x.size):
            result[k, i] = on if x[i] == k else off


def one_hot(
    x: Array, depth: int, on: float, off: float, axis: int, dtype: np.dtype, **options: Any
) -> Idioms:
    if options or dtype.itemsize == 2:
        return {}
    loop = _one_hot_first if axis == 0 else _one_hot_last
    shape = (depth, x.size) if axis == 0 else (x.size, depth)
    return _into_fresh(loop, shape, dtype, x, dtype.type(on), dtype.type(off))
