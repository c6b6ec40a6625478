"""One call of an operator, in a form whose arrays are easy to swap."""

import functools
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._ascend_ops import LONGEST_LIST, bind, gradients, plan, run
from .builtin import PUBLIC_OPERATORS
from .description import Operator, Plan, describe
from .libraries import is_container, library_of


class Item(NamedTuple):
    """One of an argument's several arrays."""

    argument: str
    position: int

    def __str__(self) -> str:
        return f"{self.argument}[{self.position}]"


Operand = str | Item  # It prints as error messages name it.
Operands = dict[Operand, Any]


def argument_of(operand: Operand) -> str:
    return operand if isinstance(operand, str) else operand.argument


def cast(array: Any, dtype: Any = None) -> NDArray[Any]:
    """Copy an array, rounding once.

    `astype` is slow from a half type, rounds twice to bfloat16, and in NumPy 2.0 clears the
    floating-point flags.
    """
    return np.asarray(PUBLIC_OPERATORS["eltwise"]([array], dtype=dtype))


@functools.cache
def _items(argument: str, count: int) -> tuple[Item, ...]:
    if count > LONGEST_LIST:
        raise ValueError(f"{argument} has {count} items; it must have at most {LONGEST_LIST}")
    return tuple(Item(argument, position) for position in range(count))


@functools.lru_cache
def _bits_by_argument(operands: tuple[Operand, ...]) -> dict[str, int]:
    bits = dict.fromkeys(map(argument_of, operands), 0)
    for each in operands:
        bits[argument_of(each)] |= 1 if isinstance(each, str) else 1 << each.position
    return bits


class Call:
    """An operator and its arguments, split into `operands`, which may be arrays, and `options`.

    Each item of a sequence of inputs or weights is an operand of its own. `options` has an entry
    for every parameter, in order: None for an operand, the `Item`s for a sequence, else the value.
    """

    __slots__ = ("operands", "operator", "options")

    def __init__(self, operator: Operator, operands: Operands, options: dict[str, Any]) -> None:
        self.operator, self.operands, self.options = operator, operands, options

    @staticmethod
    def bind(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> "Call":
        values = bind(function, *args, **kwargs)
        return Call.from_values(describe(function), values)

    @staticmethod
    def from_values(operator: Operator, values: tuple[Any, ...]) -> "Call":
        options = dict(zip(operator.names, values))  # noqa: B905 (strict is slow)
        operands: Operands = {}
        for name in operator.arrays:
            value = options[name]
            if name in operator.lists and is_container(value):
                options[name] = _items(name, len(value))
                operands.update(zip(options[name], value, strict=True))
            elif value is not None:
                operands[name], options[name] = value, None
        return Call(operator, operands, options)

    @property
    def name(self) -> str:
        return self.operator.name

    def is_parameter(self, operand: Operand) -> bool:
        return argument_of(operand) in self.operator.parameters

    def operands_of(self, library: str) -> Operands:
        return {name: item for name, item in self.operands.items() if library_of(item) == library}

    def with_operands(self, operands: Mapping[Any, Any]) -> "Call":
        return Call(self.operator, {**self.operands, **operands}, self.options)

    def with_options(self, **options: Any) -> "Call":
        return Call(self.operator, self.operands, self.options | options)

    def with_items(self, argument: str) -> "Call":
        """Split a sequence that was given as one stacked array into an operand for each item."""
        return self.with_arguments({argument: [*self.operands[argument]]})

    def with_arguments(self, arguments: Mapping[str, Any]) -> "Call":
        return Call.from_values(self.operator, tuple({**self.arguments(), **arguments}.values()))

    def with_copies(self) -> "Call":
        """Copy the NumPy arrays, for a call that runs later: in a Dask graph or a backward pass."""
        call = self
        for name, array in self.operands.items():
            if isinstance(array, np.ndarray):  # Broadcast axes stay broadcast in the copy.
                distinct: Any = (*(slice(None if step else 1) for step in array.strides), ...)
                copy = np.broadcast_to(array[distinct].copy("K"), array.shape, subok=True)
                call = call.with_operands({name: copy})
        return call

    def arguments(self) -> dict[str, Any]:
        """Put the arguments back together, by parameter name."""
        arguments: dict[Any, Any] = self.options | self.operands
        for name in self.operator.lists:
            if self.options[name] is not None:
                arguments[name] = [*map(arguments.pop, self.options[name])]
        return arguments

    def values(self) -> tuple[Any, ...]:
        return tuple(self.arguments().values())

    def run(self) -> Any:
        return run(self.operator.function, self.values())

    def plan(self) -> Plan:
        """Describe the call, and raise any error that needs no data to find."""
        return Plan._make(plan(self.operator.function, self.values()))

    def check(self, upstream: Any = 0) -> None:
        """Raise what the call, or its gradient under `upstream`, would. Nothing is computed."""
        self.gradients(upstream, ())

    def gradients(
        self, upstream: Any, operands: tuple[Operand, ...], summary: Any = None
    ) -> list[Any]:
        """Return the gradients of `operands`. Any of them may be the `upstream` object itself.

        Each has its operand's dtype, or the working precision if the extension cannot write that.
        """
        function, wanted = self.operator.function, _bits_by_argument(operands)
        found = gradients(function, self.values(), upstream, wanted, summary)
        return [
            found[each] if isinstance(each, str) else found[each.argument][each.position]
            for each in operands
        ]
