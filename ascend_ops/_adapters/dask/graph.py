"""Dask: builds the graph that runs a call block by block."""

# Dask's array functions have no annotations.
# mypy: allow-untyped-calls, no-warn-return-any

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any, NoReturn

import dask.array as da
import numpy as np
from numpy.typing import NDArray

from ..._ascend_ops import read_array, tally
from ..._core.call import Call, Operand, cast
from ..._core.description import Axes, Kind, Plan, Role
from ..._core.libraries import library_of
from ..adapter import Adapter
from .checks import UnknownAxes, check_blocks, rehearse


class _Dask(Adapter):
    library = "dask"

    def to_numpy(self, name: Operand, value: Any) -> NoReturn:
        raise TypeError(
            f"{name} is a Dask array, which backward and check do not take; compute it, or call "
            "them on each block with dask.array.map_blocks"
        )

    def run(self, call: Call) -> Any:
        return _build(call)


ADAPTER = _Dask()


def _build(call: Call) -> da.Array:
    call = call.with_operands(
        {
            name: _to_dask(name, value)
            for name, value in call.operands.items()
            # Python numbers stay as they are: as arrays they would affect the result's dtype.
            if not call.is_parameter(name)
            and (name in call.operator.named(Role.INDICES) or not isinstance(value, int | float))
        }
    )
    plan, sample = rehearse(call)
    call = _with_blocks_that_broadcast(call, plan).with_copies()
    if call.operator.kind is Kind.ROW_TABLE:
        table = _blockwise(_columns_last, call, plan, sample, new_axes={-1: plan.result_shape[0]})
        return da.moveaxis(table, -1, 0)
    if plan.new_axis is not None:
        return _encode(call, plan.new_axis, plan.result_shape[plan.new_axis], sample)
    if plan.sums:
        return _reduce(call, plan, sample)
    return _blockwise(Call.run, call, plan, sample)


def _to_dask(name: Operand, value: Any) -> da.Array:
    if library_of(value) != "dask":
        # from_array copies, so a later change to the caller's array does not reach the graph.
        array = read_array(value, name)
        value = da.from_array(array.astype(array.dtype.type, copy=False), chunks=-1)
    # Blocks broadcast only along an axis with one block, but slicing can leave empty ones there.
    return value.rechunk({axis: -1 for axis, size in enumerate(value.shape) if size <= 1})


def _with_blocks_that_broadcast(call: Call, plan: Plan) -> Call:
    """Reshape the Dask operands so that each block's call gets all that it needs.

    A stacked list is split into its items, and a row's blocks are joined. A Dask parameter is made
    0-d, so that it broadcasts to every block. Passing it as a keyword argument would not work with
    Dask's query planning on.
    """
    for argument in call.operator.lists:
        if argument in call.operands_of("dask"):
            call = call.with_items(argument)
    arrays = call.operands_of("dask")
    for name, array in arrays.items():
        if call.is_parameter(name):
            arrays[name] = array[(0,) * array.ndim]
        elif plan.classes and name not in call.operator.by_row:
            arrays[name] = _with_whole_rows(array, plan.classes[0] - len(plan.shape))
    return call.with_operands(arrays)


def _encode(call: Call, axis: int, depth: int, sample: Any) -> da.Array:
    arrays = call.operands_of("dask")
    indices = arrays[call.operator.data[0]]
    return da.map_blocks(
        functools.partial(_encode_block, call.with_operands(dict.fromkeys(arrays)), tuple(arrays)),
        *arrays.values(),
        new_axis=axis,
        chunks=(*indices.chunks[:axis], (depth,), *indices.chunks[axis:]),
        meta=sample,
    )


def _encode_block(call: Call, names: Sequence[Operand], *blocks: Any, block_info: Any) -> Any:
    try:
        return call.with_operands(dict(zip(names, blocks, strict=True))).run()
    except ValueError as error:
        start = tuple(start for start, _ in block_info[0]["array-location"])
        raise ValueError(f"{error} (in the block of {names[0]} that starts at {start})") from None


def _with_whole_rows(array: da.Array, axis: int) -> da.Array:
    """Join the blocks along `axis`, and split the other axes so that blocks keep their size."""
    if array.ndim < -axis or array.numblocks[axis] == 1:
        return array
    if not array.size > 0:  # Empty or unknown, so there is no size to keep.
        return array.rechunk({axis: -1})
    chunks = dict.fromkeys(range(array.ndim), "auto") | {array.ndim + axis: -1}
    largest_block = math.prod(map(max, array.chunks)) * array.dtype.itemsize
    return array.rechunk(chunks, block_size_limit=largest_block)


def _reduce(call: Call, plan: Plan, sample: Any) -> da.Array:
    """Add up the blocks' sums and divisors in float64, then divide and round once."""
    kept = plan.other_axes
    axes = tuple(map(kept.index, plan.summed))
    keepdims = not set(plan.summed) & set(plan.dropped)
    tallies = _blockwise(
        functools.partial(_tally, () if keepdims else axes),
        call,
        plan,
        np.float64(0),
        new_axes={-1: 2},
        adjust_chunks=dict.fromkeys(plan.summed, 1),
    )
    # Along a summed axis that is not part of the divisor, as with "batchmean", every block reports
    # the same divisor, so the divisors add up to `repeats` times too much.
    uncounted = [axis for axis in axes if kept[axis] not in plan.counted]
    repeats = math.prod(tallies.numblocks[axis] for axis in uncounted)
    totals = da.reduction(tallies, _add, _add, axis=axes, keepdims=keepdims, dtype=np.float64)
    finish = functools.partial(_divide, repeats, sample.dtype)
    return totals.map_blocks(finish, drop_axis=totals.ndim - 1, meta=sample)


def _tally(dropped: Axes, call: Call) -> NDArray[np.float64]:
    """Pair a block's sums with its share of their divisors, along a new last axis."""
    pair = tally(call.operator.function, call.values())
    return np.expand_dims(np.stack(pair, axis=-1), dropped)


def _add(tallies: NDArray[np.float64], axis: Axes, keepdims: bool) -> Any:
    with np.errstate(all="ignore"):
        return np.sum(tallies, axis=axis, keepdims=keepdims)


def _divide(repeats: int, dtype: np.dtype[Any], tallies: NDArray[np.float64]) -> Any:
    with np.errstate(all="ignore"):
        quotient = tallies[..., 0] / (tallies[..., 1] / repeats)
    return cast(quotient, dtype)[()]


def _blockwise(
    compute: Callable[[Call], Any], call: Call, plan: Plan, sample: Any, **layout: Any
) -> da.Array:
    """Apply `compute` to the call on each set of matching blocks."""
    ndim, indices = len(plan.shape), plan.other_axes
    arrays = call.operands_of("dask")
    indexed: list[Any] = []
    unknown: UnknownAxes = {}
    for name, array in arrays.items():
        spanned = indices if name in call.operator.by_row else [*range(ndim)]
        # A sparse target's k entries differ in number from the classes, so their axis needs its own
        # index.
        if name in call.operator.entries:
            spanned = [axis if axis in indices else ndim for axis in spanned]
        own = tuple(spanned[len(spanned) - array.ndim :])
        indexed += [array, own]
        for axis, index in enumerate(own):
            if math.isnan(array.shape[axis]):
                unknown.setdefault(index, []).append((name, axis))
    template = call.with_operands(dict.fromkeys(arrays))
    return da.blockwise(
        functools.partial(_on_blocks, compute, template, tuple(arrays), unknown),
        (*indices, *layout.get("new_axes", ())),
        *indexed,
        concatenate=len(indices) < ndim,
        meta=sample,
        token=f"{call.name}-block",
        **layout,
    )


def _on_blocks(
    compute: Callable[[Call], Any],
    call: Call,
    names: Sequence[Operand],
    unknown: UnknownAxes,
    *blocks: Any,
) -> Any:
    by_name = dict(zip(names, blocks, strict=True))
    check_blocks(by_name, unknown)
    try:
        return compute(call.with_operands(by_name))
    except ValueError as error:
        if hasattr(error, "position"):
            raise ValueError(f"{error} (the position is within one Dask block)") from None
        raise


def _columns_last(call: Call) -> NDArray[Any]:
    return np.moveaxis(call.run(), 0, -1)
