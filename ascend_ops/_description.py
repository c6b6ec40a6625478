"""What the extension says about an operator and about a call. See csrc/api/operator.h."""

import functools
from collections.abc import Callable
from enum import Enum
from typing import Any, NamedTuple

import numpy as np

from ascend_ops import _ascend_ops

Kind = Enum("Kind", "UNARY ELEMENTWISE TERMS ROWS ROW_TABLE ENCODING")
Role = Enum(
    "Role",
    "DATA DATA_LIST INDICES ENTRY_CLASSES ENTRY_DATA LABELS MASK WEIGHTS VALUE SIZE INTEGER REAL "
    "AXIS AXES FLAG CHOICE",
)


class Operator:
    """An operator's parameters, sorted by what they are for."""

    def __init__(self, function: Callable[..., Any]) -> None:
        kind, roles = _ascend_ops.describe(function)
        self.function = function
        self.name = function.__name__
        self.kind = Kind[kind]
        self.roles = {name: Role[role] for name, role in roles.items()}
        self.choices = _ascend_ops.choice_names(function)
        self.names = (*roles, "dtype", "out")
        self.data = self.named(Role.DATA, Role.DATA_LIST, Role.INDICES)
        self.masks = self.named(Role.MASK)
        # A sparse target's classes and values, which have their own length along the class axis.
        self.entries = self.named(Role.ENTRY_CLASSES, Role.ENTRY_DATA)
        # Labels and masks, which lack the class axis if the operator has one.
        self.by_row = self.named(Role.LABELS, Role.MASK)
        # Small arguments, such as a temperature, that are the same for every element of the data.
        self.parameters = self.named(Role.WEIGHTS, Role.VALUE, Role.SIZE, Role.REAL)
        arrays = self.data + self.entries + self.by_row + self.parameters
        self.arrays = tuple(name for name in roles if name in arrays)  # in the parameters' order
        self.size = "".join(self.named(Role.SIZE))  # "depth" for one_hot, else ""
        self.lists = self.named(Role.DATA_LIST, Role.WEIGHTS)
        self.selectors = self.named(Role.INDICES, Role.ENTRY_CLASSES, Role.LABELS, Role.MASK)
        self.differentiable = self.named(
            Role.DATA, Role.DATA_LIST, Role.ENTRY_DATA, Role.WEIGHTS, Role.VALUE
        )

    def named(self, *roles: Role) -> tuple[str, ...]:
        return tuple(name for name, role in self.roles.items() if role in roles)

    def __reduce__(self) -> tuple[Any, ...]:
        return describe, (self.function,)


@functools.cache
def describe(function: Callable[..., Any]) -> Operator:
    return Operator(function)


Axes = tuple[int, ...]


class Plan(NamedTuple):
    """What a call would do. All axes but `new_axis` are those of `shape`."""

    shape: tuple[int, ...]  # of the data, broadcast
    result_shape: tuple[int, ...]
    dtype: np.dtype[Any]
    precision: np.dtype[Any]
    classes: Axes  # the class axis, if the operator works on rows of logits
    summed: Axes
    counted: Axes  # the summed axes whose lengths go into the divisor, as for a mean
    dropped: Axes  # the axes that the result lacks
    new_axis: int | None
    sums: bool
    summary_per_row: int  # how many statistics of a row the forward pass may save for the backward


def plan(function: Callable[..., Any], values: tuple[Any, ...]) -> Plan:
    """Describe a call without reading its data, and raise any error that needs no data to find."""
    shape, result_shape, dtype, precision, *sets, new_axis, sums, summary = _ascend_ops.plan(
        function, values
    )
    classes, summed, counted, dropped = map(_axes_in, sets)
    new_axis = None if new_axis < 0 else new_axis
    return Plan(
        shape,
        result_shape,
        dtype,
        precision,
        classes,
        summed,
        counted,
        dropped,
        new_axis,
        sums,
        summary,
    )


@functools.lru_cache
def _axes_in(bits: int) -> Axes:
    return tuple(axis for axis in range(bits.bit_length()) if bits >> axis & 1)
