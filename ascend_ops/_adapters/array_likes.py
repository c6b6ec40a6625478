"""Whatever has no adapter of its own: JAX arrays, buffers, ranges, anything with `__array__`."""

import sys
from typing import Any

import numpy as np

from .._ascend_ops import read_array
from .._description import Role
from .._screening import refuse_units_and_masks
from .call import Call
from .libraries import is_container

_ALLOWED = {
    Role.DATA_LIST: "a sequence of arrays, or one array",
    Role.WEIGHTS: "a sequence of real numbers",
    Role.SIZE: "an integer",
    Role.REAL: "a real number",
}


def run(call: Call) -> Any:
    return unwrap(call).run()


def unwrap(call: Call) -> Call:
    return call.with_operands(
        {name: _to_native(call, name, value) for name, value in call.operands_of("other").items()}
    )


def _to_native(call: Call, name: str, value: Any) -> Any:
    if is_container(value):
        return read_array(value, name)
    _check_jax_device(name, value)
    refuse_units_and_masks(name, value)
    array = np.asanyarray(value)  # asarray would drop the mask if `__array__` gave one.
    if array.dtype == object and array.ndim == 0:
        role = call.operator.roles.get(name, Role.DATA)
        allowed = _ALLOWED.get(role, "an array or a number")
        raise TypeError(f"{name} must be {allowed}; got {type(value).__name__}")
    return array


def _check_jax_device(name: str, value: Any) -> None:
    """Refuse an array that JAX would silently copy from an accelerator."""
    jax = sys.modules.get("jax")
    if jax and isinstance(value, jax.Array):
        for device in value.devices():
            if device.platform != "cpu":
                raise TypeError(f"{name} must be on the CPU; got an array on device '{device}'")
