"""Runs the calls that the extension declines because an argument is not NumPy's own.

An adapter replaces its library's arrays with NumPy ones, calls the public function again and
dresses the result. Arrays of a second library come back here on that inner call.
"""

import functools
import importlib
from collections.abc import Callable
from typing import Any

import numpy as np

from .call import Call, library_of

# A call that mixes libraries goes to the first of these: labels are compared before any is dropped.
_ADAPTERS = {
    "other": "array_likes",
    "numpy": "masked_arrays",
    "xarray": "xarray_objects",
    "pandas": "pandas_objects",
    "dask": "dask_arrays",
    "torch": "torch_tensors",
}


def dispatch(function: Callable[..., Any], **arguments: Any) -> Any:
    """Return `function(**arguments)`, through the adapter that the arguments need."""
    call = Call.from_arguments(function, arguments)
    _check_out(arguments["out"])
    libraries = set(map(library_of, call.operands.values()))
    if "torch" in (library_of(arguments["out"]), library_of(arguments["dtype"])):
        libraries.add("torch")
    if "dask" in libraries and "torch" in libraries:
        raise TypeError(
            f"{call.name} cannot mix Dask arrays with PyTorch tensors or dtypes; "
            "compute the Dask arrays, or pass the tensors as NumPy arrays"
        )
    for library, module in _ADAPTERS.items():
        if library in libraries:
            return _load(module)(call)
    # What was foreign is a container, which is now a list, or a dtype of no library known here.
    dtype = arguments["dtype"]
    return call.with_options(dtype=dtype if dtype is None else np.dtype(dtype)).run()


def _check_out(out: object) -> None:
    """Refuse an `out` that would be converted, and so written to a copy or under a mask."""
    if library_of(out) not in (None, "torch"):
        raise TypeError(
            "out must be a NumPy array without a mask, or a PyTorch tensor; "
            f"got {type(out).__name__}"
        )


@functools.cache
def _load(module: str) -> Callable[[Call], Any]:
    run: Callable[[Call], Any] = importlib.import_module(f".{module}", __name__).run
    return run
