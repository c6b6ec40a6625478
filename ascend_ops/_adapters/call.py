"""One call of a public function, in a form whose arrays are easy to swap."""

import functools
from collections.abc import Mapping
from typing import Any

from .. import _ascend_ops
from .._description import Operator, Plan, plan
from .libraries import is_container, library_of

_POSITIONS = {f"{position}]": position for position in range(_ascend_ops.LONGEST_LIST)}


@functools.cache
def item_names(argument: str, count: int) -> tuple[str, ...]:
    return tuple(f"{argument}[{position}]" for position in range(count))


@functools.cache
def locate(operand: str) -> tuple[str, int | None]:
    """Split `inputs[3]` into the argument and the position in it."""
    argument, _, position = operand.partition("[")
    return argument, _POSITIONS.get(position)


def argument_of(operand: str) -> str:
    return locate(operand)[0]


class Call:
    """An operator and its arguments, split into `operands`, which may be arrays, and `options`.

    Operands have the names that error messages use. Each item of a sequence of inputs or weights is
    an operand of its own: `inputs[0]`, `inputs[1]` and so on. `options` has an entry for every
    parameter, in order: None for an operand, the items' names for a sequence, and else the value.
    """

    __slots__ = ("operands", "operator", "options")

    def __init__(
        self, operator: Operator, operands: dict[str, Any], options: dict[str, Any]
    ) -> None:
        self.operator, self.operands, self.options = operator, operands, options

    @staticmethod
    def from_values(operator: Operator, values: tuple[Any, ...]) -> "Call":
        options = dict(zip(operator.names, values))  # noqa: B905 (strict is slow)
        operands = {}
        for name in operator.arrays:
            value = options[name]
            if value is None:
                continue
            if name not in operator.lists or not is_container(value):
                operands[name], options[name] = value, None
            elif len(value) <= _ascend_ops.LONGEST_LIST:
                options[name] = item_names(name, len(value))
                operands.update(zip(options[name], value, strict=True))
            else:
                raise ValueError(
                    f"{name} has {len(value)} items; it must have at most "
                    f"{_ascend_ops.LONGEST_LIST}"
                )
        return Call(operator, operands, options)

    @property
    def name(self) -> str:
        return self.operator.name

    def is_parameter(self, operand: str) -> bool:
        return argument_of(operand) in self.operator.parameters

    def operands_of(self, library: str) -> dict[str, Any]:
        return {name: item for name, item in self.operands.items() if library_of(item) == library}

    def with_operands(self, operands: Mapping[str, Any]) -> "Call":
        return Call(self.operator, {**self.operands, **operands}, self.options)

    def with_options(self, **options: Any) -> "Call":
        return Call(self.operator, self.operands, self.options | options)

    def with_items(self, argument: str) -> "Call":
        """Split a sequence that was given as one stacked array into an operand for each item."""
        return self.with_arguments({argument: [*self.operands[argument]]})

    def with_arguments(self, arguments: Mapping[str, Any]) -> "Call":
        return Call.from_values(self.operator, tuple({**self.arguments(), **arguments}.values()))

    def arguments(self) -> dict[str, Any]:
        """Put the arguments back together, by parameter name."""
        arguments = self.options | self.operands
        for name in self.operator.lists:
            if self.options[name] is not None:
                arguments[name] = [*map(arguments.pop, self.options[name])]
        return arguments

    def values(self) -> tuple[Any, ...]:
        return tuple(self.arguments().values())

    def run(self) -> Any:
        return _ascend_ops.run(self.operator.function, self.values())

    def plan(self) -> Plan:
        return plan(self.operator.function, self.values())
