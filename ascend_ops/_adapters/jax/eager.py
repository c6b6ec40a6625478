"""Runs a call on views of JAX's arrays, with the dtypes that it would have if it were traced."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from ..._description import Kind
from ..call import Call
from ..libraries import libraries_of
from ..unwrapping import on_numpy


def run(call: Call) -> Any:
    on_views = unwrap(call)
    libraries = libraries_of([*call.operands.values(), call.options["dtype"]])
    if libraries & {"dask", "torch"} or call.operator.kind is Kind.ROW_TABLE:
        return on_views.run()
    numbers = {name: on_views.operands[name].item() for name in python_numbers(call)}
    on_views = on_views.with_operands(numbers)
    if call.options["out"] is not None:
        return on_views.run()
    if call.options["dtype"] is None:
        on_views = on_numpy(on_views)
        on_views = on_views.with_options(dtype=jax.dtypes.canonicalize_dtype(on_views.plan().dtype))
    return from_numpy(on_views.run(), call)


def unwrap(call: Call) -> Call:
    arrays = call.operands_of("jax")
    for name, array in arrays.items():
        if isinstance(array, jax.core.Tracer):
            raise TypeError(
                f"{name} is being traced by JAX, but backward and check need its values; call them "
                f"outside, or differentiate {call.name} with jax.grad or jax.vjp"
            )
        for device in array.devices():
            if device.platform != "cpu":  # JAX would copy it in silence.
                raise TypeError(f"{name} must be on the CPU; got an array on device '{device}'")
    return call.with_operands({name: np.asarray(array) for name, array in arrays.items()})


def from_numpy(result: Any, call: Call) -> Any:
    """Put a result where the call's arrays are, unless JAX would narrow it to 32 bits."""
    if jax.dtypes.canonicalize_dtype(result.dtype) != result.dtype:
        return result
    placed = [each for each in call.operands_of("jax").values() if each.committed]
    is_on_one_device = placed and len(placed[0].devices()) == 1
    return jax.device_put(result, next(iter(placed[0].devices())) if is_on_one_device else None)


def python_numbers(call: Call) -> list[str]:
    """Name the operands that stand for Python numbers, and so do not affect the result's dtype.

    jax.jit turns such a number into a weakly typed array, but arithmetic can give those too. So a
    weak scalar counts as a Python number only if other data holds floats that are not weak.
    """
    arrays = call.operands_of("jax")
    has_floats = any(
        jnp.issubdtype(array.dtype, jnp.floating) and not array.weak_type
        for name, array in arrays.items()
        if not call.is_parameter(name) and name not in call.operator.selectors
    )
    return [
        name for name, each in arrays.items() if has_floats and each.weak_type and not each.ndim
    ]
