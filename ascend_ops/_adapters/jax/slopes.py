"""Forward mode and second derivatives, for the functions of one array.

JAX derives reverse mode by transposing forward mode. The gradient kernel, which multiplies by the
slope, is its own transpose, and only a JAX primitive can declare a transpose. The function itself
is also a primitive, because a `custom_jvp` loses its rule once an enclosing `scan` is
differentiated.
"""

# Parts of JAX have no annotations.
# mypy: allow-untyped-calls

import functools
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.extend.core import Primitive
from jax.interpreters import ad, batching, mlir

from ..curvature import Function, times_curvature
from .node import Node, call_handler

# Its operands are x and a factor of the same shape, and its result has the factor's type.
_times_slope = Primitive("ascend_ops_times_slope")


def _run(x: Any, factor: Any, *, node: Node) -> Any:
    no_summary = jnp.zeros((0, 2), np.uint32)
    return call_handler(node, [jax.typeof(factor)], [x, factor, no_summary], wanted=1)[0]


def _batch(axis_data: Any, operands: Any, axes: Any, *, node: Node) -> Any:
    if all(axis is None for axis in axes):
        return _times_slope.bind(*operands, node=node), None
    batched = [
        batching.bdim_at_front(each, axis, axis_data.size, axis_data.explicit_mesh_axis)
        for each, axis in zip(operands, axes, strict=True)
    ]
    return _times_slope.bind(*batched, node=node), 0


def _along_x(tangent: Any, x: Any, factor: Any, *, node: Node) -> Any:
    function = Function(jnp, node.operator, functools.partial(_times_slope.bind, node=node))
    precision = _holding(np.float32, x.dtype, factor.dtype)
    widened = (each.astype(precision) for each in (x, factor, tangent))
    return times_curvature(function, *widened).astype(factor.dtype)


def _along_factor(tangent: Any, x: Any, factor: Any, *, node: Node) -> Any:
    return _times_slope.bind(x, tangent, node=node)


def _transpose(upstream: Any, x: Any, factor: Any, *, node: Node) -> Any:
    return None, _times_slope.bind(x, ad.instantiate_zeros(upstream), node=node)


_times_slope.def_impl(_run)
_times_slope.def_abstract_eval(lambda x, factor, node: factor.update(weak_type=False))
mlir.register_lowering(_times_slope, mlir.lower_fun(_run, multiple_results=False))
batching.fancy_primitive_batchers[_times_slope] = _batch
ad.defjvp(_times_slope, _along_x, _along_factor)
ad.primitive_transposes[_times_slope] = _transpose


def _holding(*dtypes: Any) -> Any:
    """Return a dtype that holds them all. JAX refuses to promote float8."""
    if len(distinct := {*map(np.dtype, dtypes)}) == 1:
        return distinct.pop()
    return np.float64 if np.dtype(np.float64) in distinct else np.float32


_value = Primitive("ascend_ops_unary")


def twice_differentiable(node: Node, x: Any) -> Any:
    return _value.bind(x, node=node)


def _type_of_value(x: Any, *, node: Node) -> Any:
    return x.update(dtype=node.result.dtype, weak_type=False)


def _run_value(x: Any, *, node: Node) -> Any:
    return call_handler(node, [_type_of_value(jax.typeof(x), node=node), node.summary], [x])[0]


def _tangent_of_value(tangent: Any, x: Any, *, node: Node) -> Any:
    factor = tangent.astype(_holding(x.dtype, node.result.dtype))
    return _times_slope.bind(x, factor, node=node).astype(node.result.dtype)


_value.def_impl(_run_value)
_value.def_abstract_eval(_type_of_value)
mlir.register_lowering(_value, mlir.lower_fun(_run_value, multiple_results=False))
batching.defvectorized(_value)
ad.defjvp(_value, _tangent_of_value)
