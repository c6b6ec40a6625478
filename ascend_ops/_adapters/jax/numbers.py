"""Which of JAX's arrays count as Python numbers, whether they are traced or not."""

import jax.numpy as jnp

from ..._core.call import Call, Operand


def python_numbers(call: Call) -> list[Operand]:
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
