"""Dask: builds the graph that runs a call block by block."""

# Dask's array functions have no annotations.
# mypy: allow-untyped-calls, no-warn-return-any

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import dask.array as da
import numpy as np
from numpy.lib.array_utils import normalize_axis_index
from numpy.typing import NDArray

from .._ascend_ops import kl_div_partial, read_array
from .._enums import Reduction
from .._operators import eltwise
from .call import PARAMETERS, Call, argument_of, library_of
from .dask_checks import UnknownAxes, check_blocks, rehearse
from .reductions import Shape, divisor, reduction_of, summed_axes
from .snapshots import with_own_parameters

Arrays = dict[str, da.Array]


def run(call: Call) -> da.Array:
    data = {
        name: _to_dask(name, value, integers=name == "where" or call.name == "one_hot")
        for name, value in call.operands.items()
        # Python numbers stay as they are: as arrays they would promote.
        if argument_of(name) not in PARAMETERS
        and (call.name == "one_hot" or not isinstance(value, int | float))
    }
    sample = rehearse(call, data)
    call = with_own_parameters(_with_lazy_scalars(call))
    return _GRAPHS[call.name](call, data, sample)


def _to_dask(name: str, value: Any, integers: bool) -> da.Array:
    if library_of(value) != "dask":
        # from_array copies, so a later change to the caller's array does not reach the graph.
        value = da.from_array(read_array(value, name, integers), chunks=-1)
    # Blocks broadcast only along an axis with one block, but slicing can leave empty ones there.
    return value.rechunk({axis: -1 for axis, size in enumerate(value.shape) if size <= 1})


def _with_lazy_scalars(call: Call) -> Call:
    """Make each lazy parameter 0-d, so that it broadcasts to every block as data would.

    Dask also takes arrays as keyword arguments, but not with its query planning on.
    """
    if library_of(call.operands.get("coeff")) == "dask":
        call = _with_items_of(call, "coeff", call.operands["coeff"])
    return call.with_operands(
        {name: value[(0,) * value.ndim] for name, value in _lazy_parameters(call).items()}
    )


def _lazy_parameters(call: Call) -> Arrays:
    lazy = call.operands_of("dask")
    return {name: value for name, value in lazy.items() if argument_of(name) in PARAMETERS}


def _with_items_of(call: Call, name: str, array: da.Array) -> Call:
    return Call.from_arguments(call.function, call.arguments() | {name: [*array]})


def _elementwise(call: Call, data: Arrays, sample: Any) -> da.Array:
    if "inputs" in data:
        call = _with_items_of(call, "inputs", data["inputs"])
        data = {name: item for name, item in call.operands.items() if argument_of(name) == "inputs"}
    return _blockwise(Call.run, call, data, range(np.ndim(sample)), sample)


def _one_hot(call: Call, data: Arrays, sample: Any) -> da.Array:
    x = data["x"]
    axis = normalize_axis_index(call.options["axis"], sample.ndim)
    arrays = data | _lazy_parameters(call)
    return da.map_blocks(
        functools.partial(_one_hot_block, call.with_operands(dict.fromkeys(arrays)), tuple(arrays)),
        *arrays.values(),
        new_axis=axis,
        chunks=(*x.chunks[:axis], (sample.shape[axis],), *x.chunks[axis:]),
        meta=sample,
    )


def _one_hot_block(call: Call, names: Sequence[str], *blocks: Any, block_info: Any) -> Any:
    try:
        return call.with_operands(dict(zip(names, blocks, strict=True))).run()
    except ValueError as error:
        start = tuple(start for start, _ in block_info[0]["array-location"])
        raise ValueError(f"{error} (in the block of x that starts at {start})") from None


def _kl_div(call: Call, data: Arrays, sample: Any) -> da.Array:
    if reduction_of(call) == Reduction.NONE:
        return _elementwise(call, data, sample)
    ndim = max((array.ndim for array in data.values()), default=0)
    axes = summed_axes(call.options["axis"], ndim)
    tally = functools.partial(_tally_terms, axes, sample.dtype == np.float64)
    return _reduce(tally, call, data, range(ndim), axes, sample)


def _tally_terms(axes: Shape, in_float64: bool, call: Call) -> NDArray[np.float64]:
    x, target, where = call.operands["x"], call.operands["target"], call.operands.get("where")
    if in_float64:
        x = np.asanyarray(x, np.float64)
    total = kl_div_partial(x, target, call.options["log_target"], axes, True, where)
    return _tally(total, call, np.broadcast_shapes(np.shape(x), np.shape(target)), axes)


def _kl_div_with_logits(call: Call, data: Arrays, sample: Any) -> da.Array:
    ndim = max((array.ndim for name, array in data.items() if name != "where"), default=0)
    axis = normalize_axis_index(call.options["axis"], ndim)
    data = {
        name: array if name == "where" else _with_whole_rows(array, axis - ndim)
        for name, array in data.items()
    }
    rows = [index for index in range(ndim) if index != axis]
    if reduction_of(call) == Reduction.NONE:
        return _blockwise(Call.run, call, data, rows, sample)
    call = call.with_options(dtype=np.float64 if sample.dtype == np.float64 else None)
    return _reduce(_tally_rows, call, data, rows, tuple(range(len(rows))), sample)


def _with_whole_rows(array: da.Array, axis: int) -> da.Array:
    """Join the blocks along `axis`, and split the other axes so that blocks keep their size."""
    if array.ndim < -axis or array.numblocks[axis] == 1:
        return array
    if not array.size > 0:  # Empty or unknown, so there is no size to keep.
        return array.rechunk({axis: -1})
    chunks = dict.fromkeys(range(array.ndim), "auto") | {array.ndim + axis: -1}
    largest_block = math.prod(map(max, array.chunks)) * array.dtype.itemsize
    return array.rechunk(chunks, block_size_limit=largest_block)


def _tally_rows(call: Call) -> NDArray[np.float64]:
    rows = call.with_options(reduction=Reduction.NONE).run()
    total = np.sum(rows, dtype=np.float64, keepdims=True)
    return _tally(total, call, rows.shape, tuple(range(rows.ndim)))


def _tally(total: Any, call: Call, shape: Shape, axes: Shape) -> NDArray[np.float64]:
    """Pair a block's sums with its share of their divisors, along a new last axis."""
    share = divisor(reduction_of(call), shape, axes, call.operands.get("where"))
    return np.stack(np.broadcast_arrays(total, share), axis=-1, dtype=np.float64)


def _reduce(
    tally: Callable[[Call], Any],
    call: Call,
    data: Arrays,
    indices: Sequence[int],
    axes: Shape,
    sample: Any,
) -> da.Array:
    """Add up the blocks' tallies in float64, then divide and round once."""
    tallies = _blockwise(
        tally,
        call,
        data,
        indices,
        np.float64(0),
        new_axes={-1: 2},
        adjust_chunks={indices[axis]: 1 for axis in axes},
    )
    # Blocks side by side share their rows, and every block reports a sum's divisor of 1.
    repeats = {
        Reduction.SUM: math.prod(tallies.numblocks[axis] for axis in axes),
        Reduction.BATCHMEAN: math.prod(tallies.numblocks[1:]),
    }.get(reduction_of(call), 1)
    keepdims = bool(call.options.get("keepdims"))
    totals = da.reduction(tallies, _add, _add, axis=axes, keepdims=keepdims, dtype=np.float64)
    finish = functools.partial(_divide, repeats, sample.dtype)
    return totals.map_blocks(finish, drop_axis=totals.ndim - 1, meta=sample)


def _add(tallies: NDArray[np.float64], axis: Shape, keepdims: bool) -> Any:
    with np.errstate(all="ignore"):
        return np.sum(tallies, axis=axis, keepdims=keepdims)


def _divide(repeats: int, dtype: np.dtype[Any], tallies: NDArray[np.float64]) -> Any:
    with np.errstate(all="ignore"):
        quotient = tallies[..., 0] / (tallies[..., 1] / repeats)
    return eltwise([quotient], dtype=dtype)  # astype would round twice on the way to bfloat16.


def _blockwise(
    compute: Callable[[Call], Any],
    call: Call,
    data: Arrays,
    indices: Sequence[int],
    sample: Any,
    **layout: Any,
) -> da.Array:
    """Apply `compute` to the call on each set of matching blocks.

    `indices` are the axes of the broadcast shape that the result keeps, and that `where` spans.
    """
    ndim = max((array.ndim for name, array in data.items() if name != "where"), default=0)
    arrays = data | _lazy_parameters(call)
    indexed: list[Any] = []
    unknown: UnknownAxes = {}
    for name, array in arrays.items():
        spanned = indices if name == "where" else range(ndim)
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
    names: Sequence[str],
    unknown: UnknownAxes,
    *blocks: Any,
) -> Any:
    by_name = dict(zip(names, blocks, strict=True))
    check_blocks(by_name, unknown)
    return compute(call.with_operands(by_name))


_GRAPHS: dict[str, Callable[[Call, Arrays, Any], da.Array]] = {
    "kl_div": _kl_div,
    "kl_div_with_logits": _kl_div_with_logits,
    "ndtri": _elementwise,
    "eltwise": _elementwise,
    "one_hot": _one_hot,
}
