"""Reads an operator's arguments for `backward` and `check`, which work on NumPy's arrays alone."""

from collections.abc import Callable
from typing import Any

from .. import _ascend_ops
from .._description import describe
from . import first_adapter
from .call import Call
from .libraries import libraries_of


def bind(
    taker: str, function: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]
) -> Call:
    values = _ascend_ops.bind(function, *args, **kwargs)
    call = Call.from_values(describe(function), values)
    if call.options["out"] is not None:
        raise TypeError(f"out must be None in {taker}, which writes to no array of the caller's")
    return call


def on_numpy(call: Call) -> Call:
    """Return the call with only NumPy's arrays and Python's numbers."""
    while adapter := first_adapter(
        libraries_of(call.operands.values()) | libraries_of([call.options["dtype"]]) & {"torch"}
    ):
        call = adapter.unwrap(call)
    return Call(call.operator, {**call.operands}, call.options)
