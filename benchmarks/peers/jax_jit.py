"""JAX, jitted, on data that is already on its device."""

from collections.abc import Callable
from functools import partial, reduce
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.extend import backend
from jax.scipy import special

from ..harness.rows import Array, Idioms

jax.config.update("jax_enable_x64", True)


def _new_device(asynchronous: bool) -> Any:
    jax.config.update("jax_cpu_enable_async_dispatch", asynchronous)
    backend.clear_backends()  # the option is read when a backend starts
    return jax.devices("cpu")[0]


# JAX's default hands each call to another thread. That is as fast or faster for large arrays, but
# the wake-up can take several times as long as a small call.
_LARGE = 2**20
_FOR_SMALL, _FOR_LARGE = _new_device(asynchronous=False), _new_device(asynchronous=True)


def on_device(arrays: Any, size: int) -> Any:
    return jax.device_put(arrays, _FOR_LARGE if size >= _LARGE else _FOR_SMALL)


def _jitted(function: Callable[..., Any], arguments: Any) -> Callable[[], Any]:
    compiled = jax.jit(function)
    return lambda: compiled(*arguments).block_until_ready()


def _donating(
    function: Callable[..., Any], arguments: Any, out: Array, in_place: bool
) -> Callable[[], Any]:
    """Reuse the last result's buffer, which is as near as JAX comes to `out`."""
    step = function if in_place else lambda _, *inputs: function(*inputs)
    compiled = jax.jit(step, donate_argnums=0, keep_unused=True)
    result = jax.device_put(out, arguments[0].device).copy().block_until_ready()
    others = arguments[1:] if in_place else arguments

    def run() -> Any:
        nonlocal result
        result = compiled(result, *others).block_until_ready()
        return result

    return run


def _idioms(
    functions: dict[str, Any], *arrays: Any, out: Array | None = None, expansion: int = 1
) -> Idioms:
    arguments = on_device(arrays, arrays[0].size * expansion)
    if out is None:
        return {name: _jitted(function, arguments) for name, function in functions.items()}
    in_place = out is arrays[0]
    return {name: _donating(step, arguments, out, in_place) for name, step in functions.items()}


def _widened(array: Any) -> Any:
    return array.astype(jnp.promote_types(array.dtype, jnp.float32))


def _unary(name: str, x: Array, out: Array | None = None) -> Idioms:
    function = getattr(special, name)
    return _idioms({name: lambda x: function(_widened(x)).astype(x.dtype)}, x, out=out)


ndtri, ndtr, log_ndtr = (partial(_unary, name) for name in ("ndtri", "ndtr", "log_ndtr"))


def kl_div(
    x: Array,
    target: Array,
    reduction: str,
    log_target: bool = False,
    axis: int | None = None,
    where: Array | None = None,
    out: Array | None = None,
) -> Idioms:
    def divergence(x: Any, target: Any, where: Any) -> Any:
        t = _widened(target)
        terms = jnp.exp(t) * (t - x) if log_target else jnp.where(t > 0, t * (jnp.log(t) - x), 0)
        result = terms if reduction == "none" else terms.sum(axis, where=where)
        return result.astype(target.dtype)

    return _idioms({"expression": divergence}, x, target, where, out=out)


def kl_div_with_logits(
    logits: Array, target_logits: Array, reduction: str, axis: int, where: Array | None
) -> Idioms:
    def from_log_softmax(student: Any, teacher: Any) -> Any:
        log_q, log_p = jax.nn.log_softmax(student, axis), jax.nn.log_softmax(teacher, axis)
        return (jnp.exp(log_p) * (log_p - log_q)).sum(axis)

    def from_log_sums(student: Any, teacher: Any) -> Any:
        student, teacher = (row - row.max(axis, keepdims=True) for row in (student, teacher))
        weights = jnp.exp(teacher)
        total = weights.sum(axis)
        log_ratio = jnp.log(jnp.exp(student).sum(axis) / total)
        return (weights * (teacher - student)).sum(axis) / total + log_ratio

    def masked(per_row: Callable[[Any, Any], Any]) -> Callable[..., Any]:
        def divergence(student: Any, teacher: Any, where: Any) -> Any:
            kl = per_row(_widened(student), _widened(teacher))
            return kl if where is None else jnp.where(where, kl, 0)

        return divergence

    functions = {"log_softmax": masked(from_log_softmax), "log-sum-exp": masked(from_log_sums)}
    return _idioms(functions, logits, target_logits, where)


def cross_entropy_with_logits(logits: Array, labels: Array, reduction: str, axis: int) -> Idioms:
    def picked(rows: Any, labels: Any) -> Any:
        return jnp.take_along_axis(rows, jnp.expand_dims(labels, axis), axis).squeeze(axis)

    def from_log_softmax(rows: Any, labels: Any) -> Any:
        return -picked(jax.nn.log_softmax(_widened(rows), axis), labels)

    def from_log_sum(rows: Any, labels: Any) -> Any:
        return jax.nn.logsumexp(_widened(rows), axis) - _widened(picked(rows, labels))

    return _idioms({"log_softmax": from_log_softmax, "log-sum-exp": from_log_sum}, logits, labels)


def entropy_with_logits(logits: Array, reduction: str, axis: int) -> Idioms:
    def from_log_softmax(rows: Any) -> Any:
        log_q = jax.nn.log_softmax(_widened(rows), axis)
        return -(jnp.exp(log_q) * log_q).sum(axis)

    def from_log_sum(rows: Any) -> Any:
        depths = _widened(rows) - _widened(rows).max(axis, keepdims=True)
        weights = jnp.exp(depths)
        total = weights.sum(axis)
        return jnp.log(total) - (weights * depths).sum(axis) / total

    return _idioms({"log_softmax": from_log_softmax, "log-sum-exp": from_log_sum}, logits)


def js_div_with_logits(logits: Array, target_logits: Array, reduction: str, axis: int) -> Idioms:
    def with_mixture(log_mixture: Callable[[Any, Any], Any]) -> Callable[..., Any]:
        def divergence(student: Any, teacher: Any) -> Any:
            log_q, log_p = (jax.nn.log_softmax(_widened(row), axis) for row in (student, teacher))
            log_m = log_mixture(log_q, log_p) - np.log(2).item()
            terms = jnp.exp(log_p) * (log_p - log_m) + jnp.exp(log_q) * (log_q - log_m)
            return terms.sum(axis) / 2

        return divergence

    def from_probabilities(student: Any, teacher: Any) -> Any:
        depths = [
            _widened(row) - _widened(row).max(axis, keepdims=True) for row in (student, teacher)
        ]
        totals = [jnp.exp(each).sum(axis, keepdims=True) for each in depths]
        q, p = (jnp.exp(each) / total for each, total in zip(depths, totals, strict=True))
        log_q, log_p = (each - jnp.log(total) for each, total in zip(depths, totals, strict=True))
        return (p * log_p + q * log_q - (p + q) * jnp.log((p + q) / 2)).sum(axis) / 2

    functions = {
        "probabilities": from_probabilities,
        "logaddexp": with_mixture(jnp.logaddexp),
        "log of sum": with_mixture(lambda a, b: jnp.log(jnp.exp(a) + jnp.exp(b))),
    }
    return _idioms(functions, logits, target_logits)


def sparse_kl_div_with_logits(
    logits: Array, target_indices: Array, target_log_probs: Array, reduction: str, axis: int
) -> Idioms:
    def divergence(rows: Any, indices: Any, log_p: Any) -> Any:
        normaliser = jax.nn.logsumexp(_widened(rows), axis, keepdims=True)
        log_q = _widened(jnp.take_along_axis(rows, indices, axis)) - normaliser
        p = jnp.exp(log_p)
        rest, model_rest = (jnp.maximum(1 - x.sum(axis), 1e-30) for x in (p, jnp.exp(log_q)))
        return (p * (log_p - log_q)).sum(axis) + rest * jnp.log(rest / model_rest)

    return _idioms({"log-sum-exp": divergence}, logits, target_indices, target_log_probs)


def eltwise(
    inputs: list[Array], mode: str, coeff: list[float] | None = None, out: Array | None = None
) -> Idioms:
    operation = {"product": jnp.multiply, "sum": jnp.add, "max": jnp.maximum}[mode]

    def combine(*arrays: Any) -> Any:
        terms = [_widened(array) for array in arrays]
        if coeff:
            terms = [weight * term for weight, term in zip(coeff, terms, strict=True)]
        return reduce(operation, terms).astype(jnp.result_type(*arrays))

    return _idioms({"expression": combine}, *inputs, out=out)


def one_hot(
    x: Array,
    depth: int,
    on_value: float,
    off_value: float,
    axis: int,
    dtype: np.dtype,
    out: Array | None = None,
) -> Idioms:
    on, off = dtype.type(on_value), dtype.type(off_value)

    def compare(labels: Any) -> Any:
        return jnp.where(jax.nn.one_hot(labels, depth, dtype=bool, axis=axis), on, off)

    def scatter(labels: Any) -> Any:
        shape, at = (x.size, depth), (jnp.arange(x.size), labels)
        if axis == 0:
            shape, at = shape[::-1], at[::-1]
        return jnp.full(shape, off).at[at].set(on, unique_indices=True, mode="promise_in_bounds")

    # Labels are int32 by default in JAX, and compare twice as fast as int64.
    labels = x.astype(np.int32)
    return _idioms({"one_hot": compare, "scatter": scatter}, labels, out=out, expansion=depth)
