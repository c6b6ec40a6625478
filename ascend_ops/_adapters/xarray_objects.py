"""xarray: a unary function keeps the type and labels, and the other operators give NumPy arrays."""

from typing import Any

import xarray as xr

from .._description import Kind
from .._screening import screen
from .call import Call
from .labels import check_alignment


def run(call: Call) -> Any:
    if call.operator.kind is not Kind.UNARY or call.options["out"] is not None:
        return unwrap(call).run()
    ((name, value),) = call.operands.items()
    return xr.apply_ufunc(
        lambda data: call.with_operands({name: data}).run(), value, dask="allowed"
    )


def unwrap(call: Call) -> Call:
    objects = call.operands_of("xarray")
    for name, value in objects.items():
        if isinstance(value, xr.Dataset):
            raise TypeError(f"{name} must be a DataArray; got a Dataset. Select one variable")
    check_alignment(call)
    return call.with_operands({name: _unlabelled(name, value) for name, value in objects.items()})


def _unlabelled(name: str, value: Any) -> Any:
    if value.dtype.name == "category":
        return value.data  # NumPy has no categories, and `one_hot` needs them.
    screen(name, value.data)
    return value.to_numpy()
