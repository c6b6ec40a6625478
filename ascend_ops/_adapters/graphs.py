"""What PyTorch and JAX both need in order to make a call a node of a graph."""

import math
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np

from .._ascend_ops import LONGEST_LIST, read_array
from .._core.call import Call, Operand, Operands, argument_of
from .._core.description import Kind, Operator, Plan, Role
from .dispatch import on_numpy

Shape = tuple[Any, ...]  # A size is an int, or the framework's symbol for one.


class Placeholder(NamedTuple):
    """Describes an array whose values are not known yet."""

    shape: Shape
    dtype: np.dtype[Any]
    is_weak: bool = False  # True for a Python number, which does not affect the result's dtype.


Placeholders = dict[Operand, Placeholder]


class Framework(NamedTuple):
    placeholders: Callable[[Call], Placeholders]  # describes the framework's operands
    broadcast: Callable[..., Shape]
    stack: Callable[[list[Any]], Any]  # joins numbers and 0-d arrays into one array


class Forecast(NamedTuple):
    plan: Plan  # Its shapes are those of dummy arrays if any size is symbolic.
    result_shape: Shape
    summary_size: Any


class Prepared(NamedTuple):
    call: Call  # Operands are the framework's arrays or NumPy's, and options are built-in types.
    weak: int  # a bit for each operand that was a Python number
    forecast: Forecast


def obstacle(operator: Operator, out: object, has_size: bool) -> str | None:
    """Say why a call cannot be traced and what to do about it, or return None if it can be."""
    if operator.kind is Kind.ROW_TABLE:
        return (
            f"{operator.name} cannot be traced, as the length of its result depends on the data; "
            "return the logits from the traced function, and pass them to it outside"
        )
    if out is not None:
        return f"{operator.name} cannot be traced with out; pass out=None, and use the result"
    if operator.size and not has_size:
        return (
            f"{operator.name} cannot be traced without a fixed {operator.size}, as the result's "
            f"shape must be known beforehand; pass {operator.size} as a Python integer"
        )
    return None


def prepare(call: Call, framework: Framework) -> Prepared:
    """Check a call that `obstacle` has accepted, and normalise its arguments for the graph."""
    call = _with_items(call, framework.placeholders(call))
    placeholders = framework.placeholders(call)
    own = {name: call.operands[name] for name in placeholders}
    call = on_numpy(call.with_operands(dict.fromkeys(own, 0))).with_operands(own)
    found = forecast(call, placeholders, framework.broadcast)
    call = _with_plain_options(_with_stacked_weights(call, own, framework), found)
    floats = call.operator.floats
    numbers = {name: value for name, value in call.operands.items() if _is_number(value)}
    weak = {*numbers, *(name for name, each in placeholders.items() if each.is_weak)}
    arrays = {
        name: read_array(float(each) if argument_of(name) in floats else each, name)
        for name, each in numbers.items()
    }
    return Prepared(
        call.with_operands(arrays), as_bits(map(weak.__contains__, call.operands)), found
    )


def as_bits(flags: Iterable[object]) -> int:
    return sum(bool(flag) << position for position, flag in enumerate(flags))


def forecast(call: Call, placeholders: Placeholders, broadcast: Callable[..., Shape]) -> Forecast:
    """Describe a call's result, and raise any error that can be found without its data.

    If any size is symbolic, no size is checked until the graph runs, because reading a symbol's
    value would specialise the graph to that value.
    """
    operator = call.operator
    arrays = {
        name: placeholders.get(name) or Placeholder(value.shape, value.dtype)
        for name, value in call.operands.items()
        if not call.is_parameter(name) and (name in placeholders or isinstance(value, np.ndarray))
    }
    is_known = all(isinstance(size, int) for each in arrays.values() for size in each.shape)
    stand_ins = {
        name: _stand_in(each, is_known or name not in arrays)
        for name, each in {**placeholders, **arrays}.items()
    }
    plan = call.with_operands(stand_ins).plan()
    data = [each.shape for name, each in arrays.items() if argument_of(name) in operator.data]
    shape = plan.shape if is_known else broadcast((), *data)
    result_shape = [
        1 if axis in plan.summed else size
        for axis, size in enumerate(shape)
        if axis not in plan.dropped
    ]
    if plan.new_axis is not None:
        is_symbol = operator.size in placeholders
        size = call.operands[operator.size] if is_symbol else plan.result_shape[plan.new_axis]
        result_shape.insert(plan.new_axis, size)
    return Forecast(plan, tuple(result_shape), summary_size(plan, shape))


def summary_size(plan: Plan, shape: Shape) -> Any:
    """Return how many row statistics the forward pass may save for the backward pass.

    For some strides it saves none, but the room is reserved anyway: a graph cannot see strides.
    """
    return plan.summary_per_row and plan.summary_per_row * math.prod(
        shape[n] for n in plan.other_axes
    )


def _stand_in(placeholder: Placeholder, keeps_sizes: bool) -> Any:
    """Return a dummy that takes no memory, and gives the same plan as the real array will."""
    one = np.ones((), placeholder.dtype)
    if placeholder.is_weak:
        return one.item()
    return np.broadcast_to(one, [int(size) if keeps_sizes else 1 for size in placeholder.shape])


def _with_items(call: Call, placeholders: Placeholders) -> Call:
    """Split a stacked array of inputs into items, unless planning will refuse their number."""
    for name in call.operator.named(Role.DATA_LIST):
        value = call.operands.get(name)
        is_array = name in placeholders or isinstance(value, np.ndarray)
        if is_array and value.ndim and 0 < len(value) <= LONGEST_LIST:  # type: ignore[union-attr, arg-type]
            call = call.with_items(name)
    return call


def _with_stacked_weights(call: Call, own: Operands, framework: Framework) -> Call:
    arguments = call.arguments()
    for name in call.operator.named(Role.WEIGHTS):
        if call.options[name] is not None:
            has_own = any(item in own for item in call.options[name])
            items = arguments[name]
            arguments[name] = framework.stack(items) if has_own else read_array(items, name)
    return call.with_arguments(arguments)


def _with_plain_options(call: Call, found: Forecast) -> Call:
    """Convert the options to built-in types. Planning has already checked their values."""
    operator, plan = call.operator, found.plan
    operands, options = call.operands.copy(), {}
    for name, role in operator.roles.items():
        value = call.options[name]
        if role is Role.SIZE:
            del operands[name]
            options[name] = found.result_shape[plan.new_axis or 0]
        elif role is Role.CHOICE:
            options[name] = str(value) if isinstance(value, str) else operator.choices[name][value]
        elif role is Role.FLAG:
            options[name] = bool(value)
        elif role is Role.AXES and value is not None:
            options[name] = list(plan.summed)
        elif role in (Role.AXIS, Role.INTEGER) and value is not None:
            options[name] = int(value)
    return Call(operator, operands, call.options | options)


def _is_number(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, np.generic)
