"""Whatever has no adapter of its own: JAX arrays, buffers, ranges, anything with `__array__`."""

import sys
from typing import Any

import numpy as np

from .call import Call, is_container


def run(call: Call) -> Any:
    operands = {name: _to_native(name, value) for name, value in call.operands_of("other").items()}
    return call.with_operands(operands).run()


def _to_native(name: str, value: Any) -> Any:
    # A list and asanyarray both keep any mask in sight of the inner call; asarray would drop it.
    if is_container(value):
        return list(value)
    _check_jax_device(name, value)
    array = np.asanyarray(value)
    if array.dtype == object and array.ndim == 0:
        allowed = {
            "inputs": "a sequence of arrays, or one array",
            "coeff": "a sequence of real numbers",
            "depth": "an integer",
            "temperature": "a real number",
        }.get(name, "an array or a number")
        raise TypeError(f"{name} must be {allowed}; got {type(value).__name__}")
    return array


def _check_jax_device(name: str, value: Any) -> None:
    """Refuse an array that JAX would silently copy from an accelerator."""
    jax = sys.modules.get("jax")
    if jax and isinstance(value, jax.Array):
        for device in value.devices():
            if device.platform != "cpu":
                raise TypeError(f"{name} must be on the CPU; got an array on device '{device}'")
