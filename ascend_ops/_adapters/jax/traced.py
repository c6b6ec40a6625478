"""JAX under jit, grad or vmap: emits the XLA custom call of csrc/bindings/xla/node.h."""

# Parts of JAX have no annotations.
# mypy: allow-untyped-calls

import functools
from dataclasses import dataclass
from typing import Any, NoReturn

import jax
import jax.numpy as jnp
import numpy as np
from jax.custom_derivatives import SymbolicZero

from ..._ascend_ops import xla_handler
from ..._core.call import Call, Operand, argument_of
from ..._core.description import Operator, Role
from ..._core.libraries import library_of
from .. import graphs
from ..graphs import Placeholder
from .numbers import python_numbers

_TARGET = "ascend_ops"
jax.ffi.register_ffi_target(_TARGET, xla_handler(), platform="cpu")


def run(call: Call) -> Any:
    _refuse_what_cannot_be_traced(call)
    call, weak, (plan, result_shape, summary_size) = graphs.prepare(call, _JAX)
    letters, operands = zip(*map(_to_buffer, call.operands.values()), strict=True)
    operands = _varying_alike(operands)
    node = _Node(
        call.operator,
        (*call.operands,),
        (*_attributes(call).items(), ("weak", np.int64(weak)), ("packed", "".join(letters))),
        _output(operands[0], result_shape, jax.dtypes.canonicalize_dtype(plan.dtype)),
        _output(operands[0], (summary_size, 2), np.uint32),
    )
    return _jitted(node, *operands)


def _refuse_what_cannot_be_traced(call: Call) -> None:
    size = call.operands.get(call.operator.size)
    has_size = size is not None and not isinstance(size, jax.core.Tracer)
    if obstacle := graphs.obstacle(call.operator, call.options["out"], has_size):
        raise TypeError(obstacle)
    for name, value in call.operands.items():
        if library_of(value) in ("torch", "dask"):
            raise TypeError(
                f"{name} is a {library_of(value)} array, which cannot stand beside one that JAX is "
                "tracing; pass it as a JAX or NumPy array"
            )


def _placeholders(call: Call) -> graphs.Placeholders:
    # A parameter that is not being traced gets no placeholder, so its value is checked at once.
    numbers = python_numbers(call)
    return {
        name: Placeholder(array.shape, array.dtype, name in numbers)
        for name, array in call.operands_of("jax").items()
        if isinstance(array, jax.core.Tracer) or not call.is_parameter(name)
    }


def _stack(items: list[Any]) -> Any:
    is_uniform = len({getattr(item, "dtype", None) for item in items}) == 1
    return jnp.stack([item if is_uniform else jnp.asarray(item, float) for item in items])


_JAX = graphs.Framework(_placeholders, jnp.broadcast_shapes, _stack)


def _to_buffer(operand: Any) -> tuple[str, Any]:
    """Return an operand's letter in the `packed` attribute, and the operand as a JAX array.

    JAX would narrow NumPy's 64-bit numbers to 32 bits, so they are passed as pairs of uint32.
    """
    if isinstance(operand, jax.Array):
        return ".", operand
    # A copy, since JAX may read it later: in a backward pass, or when its queue gets that far.
    array = np.array(operand, operand.dtype.type, order="C")
    if array.itemsize < 8:
        return ".", jnp.asarray(array)
    return array.dtype.kind, jnp.asarray(array[..., None].view(np.uint32))


def _varying_alike(operands: tuple[Any, ...]) -> tuple[Any, ...]:
    """Under shard_map, mark each operand as differing between devices wherever any of them does.

    JAX then sums the gradient of a replicated operand over the devices.
    """
    axes = [jax.typeof(each).manual_axis_type.varying for each in operands]
    missing = [tuple(frozenset().union(*axes) - own) for own in axes]
    return tuple(
        jax.lax.pcast(each, names, to="varying") if names else each
        for each, names in zip(operands, missing, strict=True)
    )


def _output(operand: Any, shape: graphs.Shape, dtype: Any) -> Any:
    """Describe an array that is not sharded, but differs between devices where `operand` does."""
    like = jax.typeof(operand)
    whole = like.sharding.update(spec=jax.P(*[None] * len(shape)))
    return like.update(shape=shape, dtype=np.dtype(dtype), weak_type=False, sharding=whole)


def _attributes(call: Call) -> dict[str, Any]:
    attributes: dict[str, Any] = {"operator": call.name}
    if jax.device_count("cpu") > 1:
        attributes["may_not_fail"] = np.int64(1)
    for name, value in call.arguments().items():
        role = call.operator.roles.get(name)
        if value is None or role is None:
            continue
        if role is Role.CHOICE:
            attributes[name] = value
        elif role is Role.AXES:
            attributes[name] = np.uint64(sum(1 << axis for axis in value))
        elif role is Role.DATA_LIST:
            attributes[name] = np.int64(len(value))
        else:
            attributes[name] = _to_64_bits(name, 1 if name in call.operands else int(value))
    return attributes


def _to_64_bits(name: str, integer: int) -> np.generic:
    if not -(2**63) <= integer < 2**64:
        raise ValueError(f"{name} is {integer}; to be traced it must fit in 64 bits")
    return np.int64(integer) if integer < 2**63 else np.uint64(integer)


@dataclass(frozen=True)
class _Node:
    operator: Operator
    operands: tuple[Operand, ...]
    attributes: tuple[tuple[str, Any], ...]
    result: Any  # `result` and `summary` are array types, from `_output`.
    summary: Any


def _call_handler(node: _Node, outputs: list[Any], inputs: list[Any], wanted: int = 0) -> Any:
    attributes = dict(node.attributes, ndim=np.int64(outputs[0].ndim), wanted=np.int64(wanted))
    handler = jax.ffi.ffi_call(_TARGET, outputs, vmap_method="expand_dims")

    def refuse(*_: Any) -> NoReturn:
        raise TypeError(
            f"{node.operator.name} has no second derivative; pass the inputs of its gradient "
            "through jax.lax.stop_gradient, or write the function with jax.numpy"
        )

    call = jax.custom_jvp(lambda *arrays: handler(*arrays, **attributes))
    call.defjvp(refuse)
    return call(*inputs)


@functools.partial(jax.custom_vjp, nondiff_argnums=(0,))
def _differentiable(node: _Node, *operands: Any) -> Any:
    return _call_handler(node, [node.result, node.summary], [*operands])[0]


def _forward(node: _Node, *primals: Any) -> tuple[Any, Any]:
    operands = [jnp.asarray(primal.value) for primal in primals]
    # JAX traces saved values but not a dictionary's keys, so the wanted positions are saved as
    # keys.
    wanted = dict.fromkeys(
        position
        for position, primal in enumerate(primals)
        if primal.perturbed and jnp.issubdtype(operands[position].dtype, jnp.floating)
    )
    for name in map(node.operands.__getitem__, wanted):
        if argument_of(name) not in node.operator.differentiable:
            raise TypeError(
                f"{node.operator.name} has no derivative with respect to {name}; "
                f"pass jax.lax.stop_gradient({name})"
            )
    result, summary = _call_handler(node, [node.result, node.summary], operands)
    return result, (operands, summary, wanted)


def _backward(node: _Node, saved: Any, upstream: Any) -> tuple[Any, ...]:
    operands, summary, wanted = saved
    positions = range(len(operands))
    if not wanted or isinstance(upstream, SymbolicZero):
        return (None,) * len(operands)
    chosen = [operands[position] for position in sorted(wanted)]
    # A gradient is sharded as its operand is. The extension writes no float8.
    outputs = [
        jax.typeof(each).update(
            dtype=each.dtype if each.itemsize > 1 else np.dtype(np.float32), weak_type=False
        )
        for each in chosen
    ]
    bits = graphs.as_bits(position in wanted for position in positions)
    found = iter(_call_handler(node, outputs, [*operands, upstream, summary], bits))
    return tuple(
        next(found).astype(operands[position].dtype) if position in wanted else None
        for position in positions
    )


_differentiable.defvjp(_forward, _backward, symbolic_zeros=True)
# With this jit, a call under a bare jax.grad or jax.vmap is traced once rather than each time.
_jitted = jax.jit(_differentiable, static_argnums=0)
