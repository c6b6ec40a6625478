"""Protects a call that runs later, in a Dask graph or a backward pass, from changed arguments."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .call import Call


def with_copies(call: Call) -> Call:
    """Copy the NumPy arrays. Lists have become arrays by now, and options are immutable."""
    for name, value in call.operands.items():
        if isinstance(value, np.ndarray):
            call = call.with_operands({name: _copy(value)})
    return call


def _copy(array: NDArray[Any]) -> NDArray[Any]:
    """Keep the order in memory, and do not write out what is broadcast."""
    distinct: Any = (*(slice(None if step else 1) for step in array.strides), ...)
    return np.broadcast_to(array[distinct].copy("K"), array.shape, subok=True)
