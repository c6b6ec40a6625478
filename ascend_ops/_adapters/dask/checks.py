"""Checks a call on Dask arrays: at once on dummy arrays, and for unknown sizes at compute time."""

import math
from typing import Any

import dask.array as da
import numpy as np

from ..._core.call import Call, Operand, Operands
from ..._core.description import Kind, Plan, Role
from .. import masked_arrays

# For each axis of the broadcast shape, the operands' own axes there that have an unknown size.
UnknownAxes = dict[int, list[tuple[Operand, int]]]


def rehearse(call: Call) -> tuple[Plan, Any]:
    """Raise what the call would on NumPy arrays; else return its plan, and a sample result."""
    _refuse_what_cannot_be_lazy(call)
    arrays = call.operands_of("dask")
    is_masked = {name: np.ma.isMaskedArray(array._meta) for name, array in arrays.items()}
    if any(is_masked.values()) and call.operator.kind is not Kind.UNARY:
        masked = {name: np.ma.masked for name in arrays if is_masked[name]}
        masked_arrays.ADAPTER.unwrap(call.with_operands(masked))
    plan = _plan_on_stand_ins(call, arrays)
    sample = np.zeros((0,) * len(plan.result_shape), plan.dtype)
    return plan, np.ma.MaskedArray(sample) if any(is_masked.values()) else sample[()]


def _refuse_what_cannot_be_lazy(call: Call) -> None:
    if call.options["out"] is not None:
        raise TypeError("out must be None with Dask arrays; write the result with dask.array.store")
    for name in call.operator.named(Role.SIZE):
        if isinstance(call.operands.get(name), da.Array | None):
            raise ValueError(
                f"{name} must be given as an integer with Dask arrays, because the result's shape "
                f"is needed before anything is computed; got {call.operands.get(name)}"
            )
    for name in call.operator.lists:
        array = call.operands.get(name)
        if isinstance(array, da.Array) and array.ndim and math.isnan(array.shape[0]):
            raise ValueError(f"{name} must have a known length; call compute_chunk_sizes()")


def _plan_on_stand_ins(call: Call, arrays: Operands) -> Plan:
    sizes = {size for array in arrays.values() for size in array.shape}
    # Unknown sizes are taken to equal each other, and no known one.
    unknown = min(set(range(2, len(sizes) + 3)) - sizes)
    stand_ins = {
        name: np.broadcast_to(
            np.ones((), array.dtype), [unknown if math.isnan(n) else n for n in array.shape]
        )
        for name, array in arrays.items()
    }
    try:
        return call.with_operands(stand_ins).plan()
    except ValueError as error:
        if not any(map(math.isnan, sizes)):
            raise
        shapes = ", ".join(f"{name} has shape {array.shape}" for name, array in arrays.items())
        raise ValueError(
            f"{error}. A size of {unknown} in a shape stands for an unknown one: {shapes}; call "
            "compute_chunk_sizes() to find those"
        ) from None


def check_blocks(blocks: Operands, unknown: UnknownAxes) -> None:
    """Refuse blocks that differ along an axis of unknown size, where a 1 would broadcast."""
    for (first, first_axis), *others in unknown.values():
        for name, axis in others:
            if blocks[name].shape[axis] != blocks[first].shape[first_axis]:
                raise ValueError(
                    f"{first} and {name} must have equal blocks along an axis of unknown size; "
                    f"got blocks of shapes {blocks[first].shape} and {blocks[name].shape}. "
                    "Call compute_chunk_sizes() on both"
                )
