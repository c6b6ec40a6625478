"""The XLA custom call of csrc/bindings/xla/node.h, and its gradient in reverse mode."""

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
from ..._core.call import Operand, argument_of
from ..._core.description import Operator
from .. import graphs

_TARGET = "ascend_ops"
jax.ffi.register_ffi_target(_TARGET, xla_handler(), platform="cpu")


@dataclass(frozen=True)
class Node:
    operator: Operator
    operands: tuple[Operand, ...]
    attributes: tuple[tuple[str, Any], ...]
    result: Any  # `result` and `summary` are JAX's types of arrays.
    summary: Any


def call_handler(node: Node, outputs: list[Any], inputs: list[Any], wanted: int = 0) -> Any:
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
def once_differentiable(node: Node, *operands: Any) -> Any:
    return call_handler(node, [node.result, node.summary], [*operands])[0]


def _forward(node: Node, *primals: Any) -> tuple[Any, Any]:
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
    result, summary = call_handler(node, [node.result, node.summary], operands)
    return result, (operands, summary, wanted)


def _backward(node: Node, saved: Any, upstream: Any) -> tuple[Any, ...]:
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
    found = iter(call_handler(node, outputs, [*operands, upstream, summary], bits))
    return tuple(
        next(found).astype(operands[position].dtype) if position in wanted else None
        for position in positions
    )


once_differentiable.defvjp(_forward, _backward, symbolic_zeros=True)
