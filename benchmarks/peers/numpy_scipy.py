"""NumPy and SciPy."""

from functools import partial
from typing import Any

import numpy as np
from scipy import special

from ..harness.rows import Array, Idioms
from .eager import fold


def _is_half(array: Array) -> bool:
    return array.itemsize == 2


def _widened(array: Array) -> Array:
    return array.astype(np.float32) if _is_half(array) else array


def _unary(name: str, x: Array, out: Array | None = None) -> Idioms:
    function = getattr(special, name)
    if _is_half(x):
        return {"widened": lambda: function(x.astype(np.float32)).astype(x.dtype)}
    return {name: partial(function, x) if out is None else partial(function, x, out)}


ndtri, ndtr, log_ndtr, ndtri_exp = (
    partial(_unary, name) for name in ("ndtri", "ndtr", "log_ndtr", "ndtri_exp")
)


def kl_div(
    x: Array,
    target: Array,
    reduction: str,
    log_target: bool = False,
    axis: int | None = None,
    where: Array | None = None,
    out: Array | None = None,
) -> Idioms:
    dtype = np.result_type(x, target)
    half = _is_half(target)
    # The plain formula gives NaN at a zero target, so only data that has one pays for a guard.
    guarded = not log_target and not target.flat[:1024].all()
    smallest = np.finfo(dtype).tiny if guarded else None

    def factors() -> tuple[Array, Array]:
        t = target.astype(np.float32) if half else target
        if log_target:
            return np.exp(t), t - x
        log_ratio = np.log(np.maximum(t, smallest) if guarded else t, out)
        if log_ratio.shape != x.shape:
            return t, log_ratio - x
        log_ratio -= x
        return t, log_ratio

    def in_place() -> Any:
        p, terms = factors()
        terms *= p
        if reduction == "sum":
            terms = np.add.reduce(terms if where is None else terms * where, axis)
        return terms.astype(dtype) if half else terms

    def contracted() -> Any:
        p, log_ratio = factors()
        if where is not None:
            log_ratio *= where
        if axis is None:
            return np.vdot(p, log_ratio)
        return np.einsum("ij,ij->j" if axis == 0 else "ij,ij->i", p, log_ratio)

    idioms: Idioms = {"in place": in_place}
    if reduction == "sum" and x.shape == target.shape:
        idioms["dot"] = contracted
    if not (half or guarded or log_target) and out is None and axis is None:
        if reduction == "none":
            idioms["expression"] = lambda: target * (np.log(target) - x)
        elif x.size <= 2**20:
            idioms["expression"] = lambda: (target * (np.log(target) - x)).sum()
    return idioms


def kl_div_with_logits(
    logits: Array, target_logits: Array, reduction: str, axis: int, where: Array | None
) -> Idioms:
    subscripts = "ij,ij->j" if axis == 0 else "ij,ij->i"

    def shifted_exp(row: Array) -> tuple[Array, Array, Array]:
        shifted = row - row.max(axis, keepdims=True)
        weights = np.exp(shifted)
        return shifted, weights, weights.sum(axis)

    def from_log_sums() -> Array:
        student, _, student_total = shifted_exp(_widened(logits))
        teacher, weights, total = shifted_exp(_widened(target_logits))
        teacher -= student
        kl = np.einsum(subscripts, weights, teacher) / total + np.log(student_total / total)
        return kl if where is None else kl * where

    return {"log-sum-exp": from_log_sums}


def eltwise(
    inputs: list[Array], mode: str, coeff: list[float] | None = None, out: Array | None = None
) -> Idioms:
    operation = {"product": np.multiply, "sum": np.add, "max": np.maximum}[mode]
    first, *rest = inputs
    half = all(map(_is_half, inputs))
    weights = np.array(coeff or [], np.float32 if half else first.dtype)
    first_weight, *other_weights = list(weights) or [None]

    def weighted() -> Array:
        total = first * first_weight
        for array, weight in zip(rest, other_weights, strict=True):
            total += array * weight
        return total.astype(first.dtype) if half else total

    def widened() -> Array:
        total = first.astype(np.float32)
        for array in rest:
            operation(total, array, out=total)
        return total.astype(first.dtype)

    small = first.size <= 2**14
    idioms: Idioms = {}
    if coeff:
        idioms["in place"] = weighted
        if small and not half:
            idioms["stacked"] = lambda: weights @ np.array(inputs)
        return idioms
    if half:
        idioms["widened"] = widened
    # A half-precision ufunc converts both operands and its result; `widened` converts one operand.
    if not half or small or len(inputs) == 2:
        idioms |= fold(operation, inputs, first.size, out)
    if small and len(inputs) > 2:
        idioms["stacked"] = partial(operation.reduce, inputs)
    return idioms


def one_hot(
    x: Array,
    depth: int,
    on_value: float,
    off_value: float,
    axis: int,
    dtype: np.dtype,
    out: Array | None = None,
) -> Idioms:
    shape = (depth, x.size) if axis == 0 else (x.size, depth)
    on, off = dtype.type(on_value), dtype.type(off_value)

    def scatter() -> Array:
        if out is not None:
            result = out
            result.fill(off)
        else:
            result = np.full(shape, off) if off_value else np.zeros(shape, dtype)
        result[(x, np.arange(x.size)) if axis == 0 else (np.arange(x.size), x)] = on
        return result

    def compare() -> Array:
        hot = np.arange(depth)[:, None] == x if axis == 0 else x[:, None] == np.arange(depth)
        return np.where(hot, on, off) if off_value else hot.astype(dtype)

    def look_up() -> Array:
        table = np.eye(depth, dtype=dtype)
        if off_value:
            table = np.where(table, on, off)
        return table.take(x, 1 if axis == 0 else 0, out, "clip")

    idioms: Idioms = {"scatter": scatter}
    if out is None and x.size * depth <= 2**20:
        idioms["compare"] = compare
    if depth <= x.size:
        idioms["identity matrix"] = look_up
    return idioms
