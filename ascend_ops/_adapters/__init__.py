"""Runs the calls that the extension declines because an argument is not NumPy's own.

An adapter replaces its library's arrays with NumPy ones, calls the public function again and
converts the result back. If the call has a second library's arrays, that inner call returns here.
"""

import functools
import importlib
from collections.abc import Callable
from typing import Any

import numpy as np

from .._description import describe
from .call import Call
from .libraries import libraries_of, library_of

# A call that mixes libraries goes to the first that is listed here. The order lets the labels of
# xarray and pandas be compared before any are dropped.
_ADAPTERS = {
    "jax": "jax",
    "other": "array_likes",
    "polars": "polars_objects",
    "numpy": "masked_arrays",
    "xarray": "xarray_objects",
    "pandas": "pandas_objects",
    "dask": "dask_arrays",
    "torch": "pytorch",
}


def dispatch(function: Callable[..., Any], values: tuple[Any, ...]) -> Any:
    """Make a call through the adapter that its values need."""
    call = Call.from_values(describe(function), values)
    libraries = libraries_of(call.operands.values())
    dtype, out = values[-2:]
    if dtype is not None or out is not None:
        _check_out(out)
        if isinstance(dtype, str) and "bfloat16" in dtype:
            importlib.import_module("ml_dtypes")  # which teaches NumPy the name
        libraries |= libraries_of([dtype, out]) & {"torch"}
    if "dask" in libraries and "torch" in libraries:
        raise TypeError(
            f"{call.name} cannot mix Dask arrays with PyTorch tensors or dtypes; "
            "compute the Dask arrays, or pass the tensors as NumPy arrays"
        )
    if adapter := first_adapter(libraries):
        return adapter.run(call)
    # No adapter is needed. The extension declined either a container such as a deque, which `Call`
    # has turned into a list, or an unfamiliar dtype object.
    return call.with_options(dtype=dtype if dtype is None else np.dtype(dtype)).run()


@functools.cache
def first_adapter(libraries: frozenset[str | None]) -> Any:
    """Return the adapter module for these libraries, or None if none is needed.

    An adapter's `run(call)` returns the result. Its `unwrap(call)` returns the call with that
    library's arrays replaced by NumPy arrays.
    """
    modules = [module for library, module in _ADAPTERS.items() if library in libraries]
    return importlib.import_module(f".{modules[0]}", __name__) if modules else None


def _check_out(out: object) -> None:
    """Refuse an `out` for which the result would land in a converted copy or under a mask."""
    if library_of(out) not in (None, "torch"):
        raise TypeError(
            "out must be a NumPy array without a mask, or a PyTorch tensor; "
            f"got {type(out).__name__}"
        )
