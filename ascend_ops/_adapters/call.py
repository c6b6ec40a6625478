"""One call of a public function, in a form whose arrays are easy to swap."""

import array
import functools
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, Self

import numpy as np

# Operands that are the same for every element of the data.
PARAMETERS = frozenset({"coeff", "depth", "on_value", "off_value", "temperature"})
_OPERANDS = PARAMETERS | {"x", "target", "p", "inputs", "logits", "target_logits", "where"}

# What the extension reads without help, masked arrays aside.
_NATIVE_TYPES = (np.ndarray, np.generic, int, float, complex, str, bytes, list, tuple, type(None))

# By name, so that recognising a library's objects does not import it.
_ADAPTED_CLASSES = {
    "numpy": {"MaskedArray"},
    "xarray": {"DataArray", "Dataset", "Variable"},
    "pandas": {"DataFrame", "ExtensionArray", "Index", "Series"},
    "dask": {"Array"},
    "torch": {"Tensor", "dtype"},
}


def library_of(value: object) -> str | None:
    """Name the adapter that `value` needs: a library, "other", or None if it needs none."""
    kind: type = type(value)
    return _library_of_type(kind)


@functools.lru_cache
def _library_of_type(kind: type) -> str | None:
    for base in kind.__mro__:
        library = base.__module__.partition(".")[0]
        if base.__name__ in _ADAPTED_CLASSES.get(library, ()):
            return library
    return None if issubclass(kind, _NATIVE_TYPES) else "other"


def is_container(value: object) -> bool:
    """Tell whether `value` is like a list (a deque, a ParameterList) rather than like an array."""
    return isinstance(value, list | tuple) or (
        library_of(value) == "other"
        and hasattr(value, "__len__")
        and hasattr(value, "__getitem__")
        and not hasattr(value, "__array__")
        and not hasattr(value, "__array_interface__")
        and not isinstance(value, bytearray | memoryview | array.array | Mapping)
    )


def argument_of(operand: str) -> str:
    """Name the argument that an operand belongs to: `inputs` for `inputs[3]`."""
    return operand.partition("[")[0]


class Call(NamedTuple):
    """A function and its arguments, split into those that may be arrays and the rest.

    Operands have the names that error messages use. Each item of a sequence given as `inputs` or
    `coeff` is an operand of its own: `inputs[0]`, `inputs[1]` and so on.
    """

    function: Callable[..., Any]
    operands: dict[str, Any]
    options: dict[str, Any]

    @classmethod
    def from_arguments(cls, function: Callable[..., Any], arguments: dict[str, Any]) -> Self:
        operands, options = {}, {}
        for name, value in arguments.items():
            if name not in _OPERANDS or value is None:
                options[name] = value
            elif name not in ("inputs", "coeff") or not is_container(value):
                operands[name] = value
            elif len(value) == 0:
                options[name] = []
            else:
                for position, item in enumerate(value):
                    operands[f"{name}[{position}]"] = item
        return cls(function, operands, options)

    @property
    def name(self) -> str:
        return self.function.__name__

    def operands_of(self, library: str) -> dict[str, Any]:
        return {name: item for name, item in self.operands.items() if library_of(item) == library}

    def with_operands(self, operands: Mapping[str, Any]) -> "Call":
        return Call(self.function, {**self.operands, **operands}, self.options)

    def with_options(self, **options: Any) -> "Call":
        return Call(self.function, self.operands, self.options | options)

    def arguments(self) -> dict[str, Any]:
        """Put the arguments back together, by parameter name."""
        arguments = dict(self.options)
        for name, value in self.operands.items():
            if name in _OPERANDS:
                arguments[name] = value
            else:
                arguments.setdefault(argument_of(name), []).append(value)
        return arguments

    def run(self) -> Any:
        arguments = self.arguments()
        if "p" in arguments:  # The one positional-only parameter.
            return self.function(arguments.pop("p"), **arguments)
        return self.function(**arguments)
