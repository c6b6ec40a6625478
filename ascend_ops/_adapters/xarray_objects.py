"""xarray: ndtri keeps the type and labels, and the other operators give NumPy arrays."""

from typing import Any

import xarray as xr

from .call import Call
from .labels import check_alignment


def run(call: Call) -> Any:
    objects = call.operands_of("xarray")
    if call.name == "ndtri" and call.options["out"] is None:
        return xr.apply_ufunc(
            lambda p: call.with_operands({"p": p}).run(), objects["p"], dask="allowed"
        )
    for name, value in objects.items():
        if isinstance(value, xr.Dataset):
            raise TypeError(f"{name} must be a DataArray; got a Dataset. Select one variable")
    check_alignment(call)
    return call.with_operands({name: _unlabelled(value) for name, value in objects.items()}).run()


def _unlabelled(value: Any) -> Any:
    # NumPy has no categories, and one_hot needs them.
    return value.data if value.dtype.name == "category" else value.to_numpy()
