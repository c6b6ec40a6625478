"""Expected results in float64, and the check that comes before every timing.

A large result is checked at its first, its last and some random positions, each computed from all
of the inputs that it depends on. A full sum is therefore computed in full.
"""

from dataclasses import dataclass
from functools import partial
from typing import Any

import ml_dtypes
import numpy as np
from scipy import special

from .rows import Array, Call

_POSITIONS = 4096
_ROW_ELEMENTS = 2**19
_PEERS_NOISE = 1e-5  # a peer's absolute error in a float32 loss whose logarithms nearly cancel


class WrongResultError(Exception):
    """A contender did not compute what its row asks for."""


@dataclass(frozen=True)
class Expected:
    shape: tuple[int, ...]
    positions: Any
    values: Array


def _choose(length: int, count: int) -> Array:
    if length <= count:
        return np.arange(length)
    return np.r_[0, np.random.default_rng(0).integers(length, size=count), length - 1]


def _positions(shape: tuple[int, ...]) -> tuple[Array, ...]:
    return np.unravel_index(_choose(int(np.prod(shape)), _POSITIONS), shape)


def sampled(result: Array) -> Expected:
    at = _positions(result.shape) if result.ndim else ()
    return Expected(result.shape, at, result[at])


def _some_rows(arrays: list[Array], axis: int) -> tuple[int, Array, list[Array]]:
    """Return the number of rows along `axis`, the chosen ones, and each array's part of them."""
    arrays = [np.moveaxis(array, axis, -1) for array in arrays]
    count, width = arrays[0].shape
    chosen = _choose(count, min(_POSITIONS, max(_ROW_ELEMENTS // width, 1)))
    return count, chosen, [array[chosen].astype(float) for array in arrays]


def _unary(name: str, x: Array) -> Expected:
    at = _positions(x.shape)
    return Expected(x.shape, at, getattr(special, name)(x[at].astype(float)))


def _kl_terms(x: Array, target: Array, log_target: bool) -> Array:
    x, target = x.astype(float), target.astype(float)
    if log_target:
        return np.exp(target) * (target - x)
    return target * (np.log(np.where(target > 0, target, 1)) - x)


def _kl_div(
    x: Array,
    target: Array,
    reduction: str,
    log_target: bool = False,
    axis: int | None = None,
    where: Array | None = None,
) -> Expected:
    x, target, keep = np.broadcast_arrays(x, target, True if where is None else where)
    if reduction == "none":
        at = _positions(x.shape)
        return Expected(x.shape, at, _kl_terms(x[at], target[at], log_target))
    if axis is None:
        blocks = np.nditer([x, target], ["external_loop", "buffered"], buffersize=2**15)
        return Expected((), (), np.sum([_kl_terms(a, b, log_target).sum() for a, b in blocks]))
    count, chosen, (x, target, keep) = _some_rows([x, target, keep], axis)
    return Expected((count,), chosen, (_kl_terms(x, target, log_target) * keep).sum(-1))


def _kl_div_with_logits(
    logits: Array, target_logits: Array, reduction: str, axis: int, where: Array | None
) -> Expected:
    count, chosen, (log_q, log_p) = _log_softmaxes(axis, logits, target_logits)
    kl = _kl(log_p, log_q)
    return Expected((count,), chosen, kl if where is None else kl * where[chosen])


def _log_softmaxes(axis: int, *arrays: Array) -> tuple[int, Array, list[Array]]:
    count, chosen, rows = _some_rows([*arrays], axis)
    return count, chosen, [special.log_softmax(row, -1) for row in rows]


def _nll(log_q: Array, labels: Array) -> Array:
    return -log_q[np.arange(len(labels)), labels]


def _kl(log_p: Array, log_q: Array) -> Array:
    return (np.exp(log_p) * (log_p - log_q)).sum(-1)


def _cross_entropy(logits: Array, labels: Array, reduction: str, axis: int) -> Expected:
    count, chosen, (log_q,) = _log_softmaxes(axis, logits)
    return Expected((count,), chosen, _nll(log_q, labels[chosen]))


def _entropy(logits: Array, reduction: str, axis: int) -> Expected:
    count, chosen, (log_q,) = _log_softmaxes(axis, logits)
    return Expected((count,), chosen, -(np.exp(log_q) * log_q).sum(-1))


def _js_div(logits: Array, target_logits: Array, reduction: str, axis: int) -> Expected:
    count, chosen, (log_q, log_p) = _log_softmaxes(axis, logits, target_logits)
    log_m = np.logaddexp(log_q, log_p) - np.log(2)
    return Expected((count,), chosen, (_kl(log_p, log_m) + _kl(log_q, log_m)) / 2)


def _sparse_kl_div(
    logits: Array, indices: Array, log_probs: Array, reduction: str, axis: int
) -> Expected:
    count, chosen, (rows, indices, log_p) = _some_rows([logits, indices, log_probs], axis)
    listed = np.exp(np.take_along_axis(special.log_softmax(rows, -1), indices.astype(int), -1))
    q, p = (np.c_[each, 1 - each.sum(-1)] for each in (listed, np.exp(log_p)))
    return Expected((count,), chosen, special.rel_entr(p.clip(0), q).sum(-1))


def _comparison(logits: Array, target_logits: Array, labels: Array, axis: int) -> Expected:
    count, chosen, (log_q, log_p) = _log_softmaxes(axis, logits, target_logits)
    nlls = [_nll(log_q, labels[chosen]), _nll(log_p, labels[chosen])]
    values = np.array([_kl(log_p, log_q), _kl(log_q, log_p), *nlls])
    return Expected((4, count), (slice(None), chosen), values)


def _eltwise(inputs: list[Array], mode: str, coeff: list[float] | None = None) -> Expected:
    at = _positions(inputs[0].shape)
    stack = np.array([array[at].astype(float) for array in inputs])
    if coeff:
        stack *= np.array(coeff)[:, None]
    combine = {"product": np.prod, "sum": np.sum, "max": np.max}[mode]
    return Expected(inputs[0].shape, at, combine(stack, axis=0))


def _one_hot(
    x: Array, depth: int, on_value: float, off_value: float, axis: int, dtype: np.dtype
) -> Expected:
    chosen = _choose(x.size, _ROW_ELEMENTS // 8 // depth)
    values = np.where(x[chosen, None] == np.arange(depth), float(on_value), float(off_value))
    if axis == 0:
        return Expected((depth, x.size), (slice(None), chosen), values.T)
    return Expected((x.size, depth), chosen, values)


_REFERENCES: dict[str, Any] = {
    **{name: partial(_unary, name) for name in ("ndtri", "ndtr", "log_ndtr", "ndtri_exp")},
    "kl_div": _kl_div,
    "kl_div_with_logits": _kl_div_with_logits,
    "cross_entropy_with_logits": _cross_entropy,
    "entropy_with_logits": _entropy,
    "js_div_with_logits": _js_div,
    "sparse_kl_div_with_logits": _sparse_kl_div,
    "compare_logits": _comparison,
    "eltwise": _eltwise,
    "one_hot": _one_hot,
}


def expect(operator: str, call: Call) -> Expected:
    options = {name: value for name, value in call.options.items() if name != "out"}
    return _REFERENCES[operator](*call.args, **options)


def _allowed_error(values: Array, result: np.dtype, strict: bool, half_inputs: bool) -> Any:
    """Allow us rounding error. A peer need only be close enough to be the same function."""
    if result.kind in "iu":
        return 0
    largest = np.abs(values[np.isfinite(values)]).max()
    if not strict:
        return max(largest * (0.1 if half_inputs else 0.01), _PEERS_NOISE)
    limits = ml_dtypes.finfo(result)
    rounding = float(limits.eps) * np.abs(values) + float(limits.smallest_subnormal)
    return rounding + largest * (1e-12 if result == np.float64 else 1e-5)


def check(who: str, result: Array, expected: Expected, dtype: str, strict: bool) -> None:
    if result.shape != expected.shape:
        raise WrongResultError(f"{who} gave shape {result.shape}, not {expected.shape}")
    actual, values = np.atleast_1d(result[expected.positions].astype(float), expected.values)
    allowed = _allowed_error(values, result.dtype, strict, dtype.endswith("16"))
    with np.errstate(invalid="ignore"):
        close = np.isfinite(values) & (np.abs(actual - values) <= allowed)
    wrong = ~(close | (actual == values))
    if wrong.any():
        raise WrongResultError(
            f"{who} is wrong at {wrong.sum()} of {wrong.size} checked positions, "
            f"first {actual[wrong][0]} for {values[wrong][0]}"
        )
