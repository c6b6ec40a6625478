"""What the extension says about an operator and about a call. See csrc/api/operator.h."""

import functools
from collections.abc import Callable
from enum import Enum
from typing import Any, NamedTuple

import numpy as np

from .._ascend_ops import fields_of

Names = tuple[str, ...]
Axes = tuple[int, ...]
Kind = Enum("Kind", "UNARY ELEMENTWISE TERMS ROWS ROW_TABLE ENCODING")
Role = Enum(
    "Role",
    "DATA DATA_LIST INDICES ENTRY_CLASSES ENTRY_DATA LABELS MASK WEIGHTS VALUE SIZE INTEGER REAL "
    "AXIS AXES FLAG CHOICE",
)


class Operator:
    """An operator's parameters, grouped by their traits. Each group is in the parameters' order."""

    choices: dict[str, Names]  # for a parameter such as `reduction`, in the order of their numbers
    added: Names  # parameters added after the operator's first release
    arrays: Names  # the next four groups together
    data: Names
    entries: Names  # a sparse target's classes and values, with their own length along the classes
    by_row: Names  # labels and masks, which lack the class axis if the operator has one
    parameters: Names  # small ones, such as a temperature, that are the same for every element
    lists: Names
    selectors: Names
    floats: Names  # where a Python integer is read as a float
    differentiable: Names

    def __init__(self, function: Callable[..., Any]) -> None:
        fields = fields_of(function)
        self.kind = Kind[fields.pop("kind")]
        self.roles = {name: Role[role] for name, role in fields.pop("roles").items()}
        for field, value in fields.items():
            setattr(self, field, value)
        self.function, self.name = function, function.__name__
        self.names = (*self.roles, "dtype", "out")
        self.size = "".join(self.named(Role.SIZE))  # "depth" for one_hot, else ""

    def named(self, *roles: Role) -> Names:
        return tuple(name for name, role in self.roles.items() if role in roles)

    def __reduce__(self) -> tuple[Any, ...]:
        return describe, (self.function,)


@functools.cache
def describe(function: Callable[..., Any]) -> Operator:
    return Operator(function)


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
    joins_examples: bool  # whether one call on a batch gives the bits of a call on each example
    summary_per_row: int  # how many statistics of a row the forward pass may save for the backward

    @property
    def other_axes(self) -> list[int]:
        """All the axes but that of the classes."""
        return [axis for axis in range(len(self.shape)) if axis not in self.classes]
