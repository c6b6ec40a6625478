"""Checks a call on Dask arrays: at once on small stand-ins, and at compute what was unknown."""

import math
from collections.abc import Callable
from typing import Any

import dask.array as da
import numpy as np

from .call import PARAMETERS, Call, argument_of

# For each axis of the broadcast shape, the operands' own axes there that have an unknown size.
UnknownAxes = dict[int, list[tuple[str, int]]]


def rehearse(call: Call, data: dict[str, da.Array]) -> Any:
    """Raise what the call would on NumPy arrays; else return a sample of the result's type."""
    if call.options["out"] is not None:
        raise TypeError("out must be None with Dask arrays; write the result with dask.array.store")
    if call.name == "one_hot" and isinstance(call.arguments()["depth"], da.Array | None):
        raise ValueError(
            "depth must be given as an integer with Dask arrays, because the result's shape is "
            f"needed before anything is computed; got {call.arguments()['depth']}"
        )
    call = call.with_operands(
        {
            name: np.ones(value.shape, value.dtype)
            for name, value in call.operands_of("dask").items()
            if argument_of(name) in PARAMETERS
        }
    )
    if call.name in ("ndtri", "one_hot"):
        return _run_resized(call, data, lambda size: 0)

    # Sizes that are equal, or 0, or 1 stay so, which is all that the rules on shapes look at.
    sizes = {size for array in data.values() for size in array.shape}
    known = sorted({0, 1} | {size for size in sizes if not math.isnan(size)})
    try:
        return _run_resized(
            call, data, lambda size: len(known) if math.isnan(size) else known.index(size)
        )
    except ValueError as error:
        if any(map(math.isnan, sizes)):
            if "shape" not in str(error):
                raise
            # The message has the stand-ins' shapes, and no array can have the true ones.
            shapes = ", ".join(f"{name} has shape {array.shape}" for name, array in data.items())
            raise ValueError(
                f"the shapes are not known to fit together in {call.name}: {shapes}; "
                "call compute_chunk_sizes() to find the unknown sizes"
            ) from None
    # This fails in the same way before it reads anything, but its message has the true shapes.
    return _run_resized(call, data, int)


def check_blocks(blocks: dict[str, Any], unknown: UnknownAxes) -> None:
    """Refuse blocks that differ along an axis of unknown size, where one of 1 would broadcast."""
    for (first, first_axis), *others in unknown.values():
        for name, axis in others:
            if blocks[name].shape[axis] != blocks[first].shape[first_axis]:
                raise ValueError(
                    f"{first} and {name} must have equal blocks along an axis of unknown size; "
                    f"got blocks of shapes {blocks[first].shape} and {blocks[name].shape}. "
                    "Call compute_chunk_sizes() on both"
                )


def _run_resized(call: Call, data: dict[str, da.Array], resize: Callable[[Any], int]) -> Any:
    stand_ins = {}
    for name, array in data.items():
        shape = [resize(size) for size in array.shape]
        if name == "inputs" and shape:
            if math.isnan(array.shape[0]):
                raise ValueError("inputs must have a known length; call compute_chunk_sizes()")
            shape[0] = array.shape[0]
        zeros = np.broadcast_to(np.zeros((), array.dtype), shape)
        stand_ins[name] = np.ma.MaskedArray(zeros) if np.ma.isMaskedArray(array._meta) else zeros
    return call.with_operands(stand_ins).run()
