"""Finds the adapter for a call that has an argument which the extension cannot read."""

import functools
import importlib
from collections.abc import Callable
from typing import Any

import numpy as np

from .._core.call import Call
from .._core.description import describe
from .._core.libraries import LABELLED, LIBRARIES, libraries_of, library_of
from .adapter import Adapter
from .labels import check_alignment


@functools.cache
def first_adapter(libraries: frozenset[str | None]) -> Adapter | None:
    modules = [library.adapter for name, library in LIBRARIES.items() if name in libraries]
    return importlib.import_module(f".{modules[0]}", __package__).ADAPTER if modules else None


def dispatch(function: Callable[..., Any], values: tuple[Any, ...]) -> Any:
    call = Call.from_values(describe(function), values)
    libraries = libraries_of(call.operands.values())
    dtype, out = values[-2:]
    if dtype is not None or out is not None:
        if library_of(out) not in (None, "torch"):  # The result would land in a converted copy.
            raise TypeError(
                "out must be a NumPy array without a mask, or a PyTorch tensor; "
                f"got {type(out).__name__}"
            )
        if isinstance(dtype, str) and "bfloat16" in dtype:
            importlib.import_module("ml_dtypes")  # which teaches NumPy the name
        libraries |= libraries_of([dtype, out]) & {"torch"}
    if "dask" in libraries and "torch" in libraries:
        raise TypeError(
            f"{call.name} cannot mix Dask arrays with PyTorch tensors or dtypes; "
            "compute the Dask arrays, or pass the tensors as NumPy arrays"
        )
    if not LABELLED.isdisjoint(libraries):
        check_alignment(call)
    if adapter := first_adapter(libraries):
        return adapter.run(call)
    # The extension declined a container such as a deque, now a list, or an unfamiliar dtype object.
    return call.with_options(dtype=dtype if dtype is None else np.dtype(dtype)).run()


def on_numpy(call: Call, upstream: Any = None) -> Call:
    """Return the call with only NumPy's arrays and Python's numbers.

    `upstream` is the gradient of the call's result. Its labels, if any, must match the operands'.
    """
    labelled = []
    while True:
        libraries = libraries_of(call.operands.values())
        if not LABELLED.isdisjoint(libraries):
            check_alignment(call)
            labelled.append(call)
        adapter = first_adapter(libraries | libraries_of([call.options["dtype"]]) & {"torch"})
        if adapter is None:
            break
        call = adapter.unwrap(call)
    for each in labelled if library_of(upstream) in LABELLED else []:
        check_alignment(each, (upstream, call.plan()))
    return call


def to_numpy(name: str, value: Any) -> Any:
    """Convert one value to a NumPy array or a Python number."""
    while adapter := first_adapter(libraries_of([value])):
        value = adapter.to_numpy(name, value)
    return value
