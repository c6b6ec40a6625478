"""JAX: views arrays that have values, and emits a custom call for those being traced."""

from typing import Any

import jax
import numpy as np

from ..._core.call import Call, Operand
from ..._core.description import Kind
from ..._core.libraries import libraries_of
from ..adapter import Adapter
from ..dispatch import on_numpy
from .numbers import python_numbers

if jax.__version_info__ >= (0, 10):
    from . import traced


class _Jax(Adapter):
    library = "jax"

    def to_numpy(self, name: Operand, value: Any) -> Any:
        if isinstance(value, jax.core.Tracer):
            raise TypeError(
                f"{name} is being traced by JAX, but backward and check need its values; call them "
                "outside, or differentiate the operator with jax.grad or jax.vjp"
            )
        for device in value.devices():
            if device.platform != "cpu":  # JAX would copy it in silence.
                raise TypeError(f"{name} must be on the CPU; got an array on device '{device}'")
        return np.asarray(value)

    def run(self, call: Call) -> Any:
        if not any(isinstance(value, jax.core.Tracer) for value in call.operands.values()):
            return self._run_on_views(call)
        if jax.__version_info__ < (0, 10):
            raise ImportError(
                f"ascend_ops needs JAX 0.10 or later to be traced; found {jax.__version__}. "
                "Upgrade it, or call outside jax.jit, jax.grad and jax.vmap"
            )
        return traced.run(call)

    def _run_on_views(self, call: Call) -> Any:
        """Run the call on NumPy views, giving the dtype that a traced call would."""
        views, dtype = self.unwrap(call), call.options["dtype"]
        libraries = libraries_of([*call.operands.values(), dtype])
        if libraries & {"dask", "torch"} or call.operator.kind is Kind.ROW_TABLE:
            return views.run()
        views = views.with_operands({n: views.operands[n].item() for n in python_numbers(call)})
        if call.options["out"] is not None:
            return views.run()
        if dtype is None:
            views = on_numpy(views)
            views = views.with_options(dtype=jax.dtypes.canonicalize_dtype(views.plan().dtype))
        return self.from_numpy(views.run(), call)

    def from_numpy(self, result: Any, call: Call) -> Any:
        """Move the result to the operands' device, unless JAX would narrow it to 32 bits."""
        if jax.dtypes.canonicalize_dtype(result.dtype) != result.dtype:
            return result
        placed = [[*each.devices()] for each in call.operands_of("jax").values() if each.committed]
        with jax.ensure_compile_time_eval():  # Inside jax.jit the result would become a tracer.
            return jax.device_put(result, placed[0][0] if placed and len(placed[0]) == 1 else None)


ADAPTER = _Jax()
