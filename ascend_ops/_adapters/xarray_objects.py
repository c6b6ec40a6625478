"""xarray: a unary function keeps the type and labels, and the other operators give NumPy arrays."""

from typing import Any

import xarray as xr

from .._core.call import Call, Operand
from .._core.screening import screen
from .adapter import Adapter


class _Xarray(Adapter):
    library = "xarray"

    def to_numpy(self, name: Operand, value: Any) -> Any:
        if isinstance(value, xr.Dataset):
            raise TypeError(f"{name} must be a DataArray; got a Dataset. Select one variable")
        if value.dtype.name == "category":
            return value.data  # NumPy has no categories, and `one_hot` needs them.
        screen(name, value.data)
        return value.to_numpy()

    def run_unary(self, call: Call, name: Operand, value: Any) -> Any:
        return xr.apply_ufunc(
            lambda data: call.with_operands({name: data}).run(), value, dask="allowed"
        )


ADAPTER = _Xarray()
