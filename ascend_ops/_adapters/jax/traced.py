"""JAX under jit, grad or vmap: turns a call into the arguments of the custom call."""

# Parts of JAX have no annotations.
# mypy: allow-untyped-calls

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from ..._core.call import Call
from ..._core.description import Role
from ..._core.libraries import library_of
from .. import graphs
from ..curvature import has_curvature
from ..graphs import Placeholder
from .node import Node, once_differentiable
from .numbers import python_numbers
from .slopes import twice_differentiable

# With jit, a call under a bare jax.grad or jax.vmap is traced once rather than each time.
_once = jax.jit(once_differentiable, static_argnums=0)
_twice = jax.jit(twice_differentiable, static_argnums=0)


def run(call: Call) -> Any:
    _refuse_what_cannot_be_traced(call)
    call, weak, (plan, result_shape, summary_size) = graphs.prepare(call, _JAX)
    letters, operands = zip(*map(_to_buffer, call.operands.values()), strict=True)
    operands = _varying_alike(operands)
    node = Node(
        call.operator,
        (*call.operands,),
        (*_attributes(call).items(), ("weak", np.int64(weak)), ("packed", "".join(letters))),
        _output(operands[0], result_shape, jax.dtypes.canonicalize_dtype(plan.dtype)),
        _output(operands[0], (summary_size, 2), np.uint32),
    )
    return (_twice if has_curvature(call.operator) else _once)(node, *operands)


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
