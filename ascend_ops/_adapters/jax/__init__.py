"""JAX: views arrays that have values, and emits a custom call for those being traced."""

from typing import Any

import jax

from ..call import Call
from . import eager
from .eager import from_numpy, unwrap

if jax.__version_info__ >= (0, 10):
    from . import traced

__all__ = ["from_numpy", "run", "unwrap"]


def run(call: Call) -> Any:
    if not any(isinstance(value, jax.core.Tracer) for value in call.operands.values()):
        return eager.run(call)
    if jax.__version_info__ < (0, 10):
        raise ImportError(
            f"ascend_ops needs JAX 0.10 or later to be traced; found {jax.__version__}. Upgrade "
            "it, or call outside jax.jit, jax.grad and jax.vmap"
        )
    return traced.run(call)
