"""Checks that pairing labelled arrays' elements by position also pairs them by label."""

from collections.abc import Hashable, Iterator
from functools import partial
from operator import index
from typing import Any, NamedTuple

import numpy as np

from .._ascend_ops import read_array
from .._core.call import Call, Operand
from .._core.description import Kind, Plan, Role
from .._core.libraries import is_container, library_of

# The position of a sparse target's axis of k entries. The data's axes have negative positions.
_ENTRIES = 0
# Limits the comparisons along one axis, which for a long list would grow with its length squared.
_MOST_COMPARED = 40


class _Axis(NamedTuple):
    operand: Operand
    dimension: Hashable | None
    labels: Any


def check_alignment(call: Call, gradient: tuple[Any, Plan] | None = None) -> None:
    """Raise ValueError if axes that broadcasting lines up differ in name or labels.

    `gradient` is the upstream gradient and the call's plan, which says which axes the result has.
    """
    if call.operator.kind in (Kind.UNARY, Kind.ENCODING) and gradient is None:
        return  # There is only one array.
    for weights in call.operator.named(Role.WEIGHTS):
        _check_order_of_weights(call, weights)
    seen: dict[int, list[_Axis]] = {}
    placed = [
        (name, value, partial(_positions, call, name)) for name, value in call.operands.items()
    ]
    if gradient:
        placed.append(("upstream", gradient[0], partial(_positions_in_result, gradient[1])))
    for name, value, positions in placed:
        if is_container(value):
            read_array(value, name)  # It refuses a list that would take for ever to walk.
        # Items nested in a list become its last axes, and positions count from the end.
        for item in labelled_items(value):
            axes = _axes_of(name, item)
            for position, axis in zip(positions(len(axes)) if axes else [], axes, strict=False):
                for other in seen.setdefault(position, [])[:_MOST_COMPARED]:
                    _check_pair(other, axis)
                seen[position].append(axis)


def labelled_items(value: Any) -> Iterator[Any]:
    """Yield the value or, for a list, the items at any depth that may have labels."""
    if not is_container(value):
        yield value
    elif len(value) and not isinstance(next(iter(value)), int | float):
        for item in value:
            yield from labelled_items(item)


def _check_order_of_weights(call: Call, weights: str) -> None:
    """Refuse weights that are labelled with the names of listed inputs, but in another order."""
    inputs = call.arguments()[call.operator.data[0]]
    axes = _axes_of(weights, call.operands.get(weights))
    if not (isinstance(inputs, list) and axes and axes[0].labels is not None):
        return
    names, labels = [getattr(item, "name", None) for item in inputs], list(axes[0].labels)
    if set(names) == set(labels) and names != labels:
        raise ValueError(
            f"{weights} must have its labels in the order of the inputs' names, {names}; "
            f"got {labels}"
        )


def _axes_of(name: Operand, value: Any) -> list[_Axis]:
    match library_of(value):
        case "xarray" if hasattr(value, "ndim"):
            indexes = getattr(value, "indexes", {})
            return [_Axis(name, dimension, indexes.get(dimension)) for dimension in value.dims]
        case "pandas" if hasattr(value, "index"):
            axes = [value.index, value.columns] if value.ndim == 2 else [value.index]
            return [_Axis(name, None, labels) for labels in axes]
        case "polars" if hasattr(value, "columns"):
            return [_Axis(name, None, None), _Axis(name, None, value.columns)]
    return []


def _positions(call: Call, name: Operand, ndim: int) -> list[int]:
    """Say where an operand's axes fall in the broadcast shape, counting from its end."""
    positions, operator = list(range(-ndim, 0)), call.operator
    if name in operator.named(Role.WEIGHTS) and operator.data[0] in call.operands:
        return [-np.ndim(call.operands[operator.data[0]])]
    if call.is_parameter(name):
        return []
    if name in operator.entries:  # The k entries line up with each other, not with the classes.
        return [_ENTRIES if each == _class_axis(call) else each for each in positions]
    if name in operator.by_row and operator.kind is not Kind.TERMS:
        return [each if each > _class_axis(call) else each - 1 for each in positions]
    return positions


def _positions_in_result(plan: Plan, ndim: int) -> list[int]:
    """Place the result's last `ndim` axes as `_positions` does. New or summed ones match none."""
    rank = len(plan.shape)
    kept = [axis for axis in range(rank) if axis not in plan.dropped]
    positions = [axis + 2 if axis in plan.summed else axis - rank for axis in kept]
    if plan.new_axis is not None:
        positions.insert(plan.new_axis, 1)
    return positions[-ndim:]


def _class_axis(call: Call) -> int:
    axis, rank = index(call.options["axis"]), _rank(call)
    if not -rank <= axis < rank:
        raise np.exceptions.AxisError(axis, rank)
    return axis % rank - rank


def _rank(call: Call) -> int:
    return max(np.ndim(call.operands.get(name, 0)) for name in call.operator.data)


def _check_pair(first: _Axis, second: _Axis) -> None:
    is_one = first.operand == second.operand
    pair = f"the items of {first.operand}" if is_one else f"{first.operand} and {second.operand}"
    dimensions = (first.dimension, second.dimension)
    if None not in dimensions and first.dimension != second.dimension:
        raise ValueError(
            f"{pair} must have their dimensions in the same order, but {first.dimension!r} "
            f"lines up with {second.dimension!r}; transpose or broadcast them first"
        )
    if not (first.labels is None or second.labels is None or _agree(first.labels, second.labels)):
        raise ValueError(
            f"{pair} must have the same labels in the same order; align them first. "
            f"Got {first.labels!r} and {second.labels!r}"
        )


def _agree(first: Any, second: Any) -> bool:
    """Compare two axes' labels, each a list (from polars) or a pandas Index."""
    if isinstance(first, list) or isinstance(second, list):
        return list(first) == list(second)
    return bool(first.equals(second))
