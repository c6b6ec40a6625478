"""What the adapter of a library offers."""

from abc import abstractmethod
from typing import Any, Protocol

from .._core.call import Call, Operand
from .._core.description import Kind


class Adapter(Protocol):
    """An adapter's module has one of these as `ADAPTER`. A subclass need only give `to_numpy`.

    An adapter converts only its own library's arrays. If the call has another library's too,
    running the converted call passes it to that library's adapter.
    """

    library: str  # as `_core/libraries.py` names it

    @abstractmethod
    def to_numpy(self, name: Operand, value: Any) -> Any:
        """Convert one of the library's arrays for NumPy or for the next adapter, or raise."""

    def unwrap(self, call: Call) -> Call:
        """Return the same call without the library's arrays."""
        own = call.operands_of(self.library)
        return call.with_operands({name: self.to_numpy(name, each) for name, each in own.items()})

    def run(self, call: Call) -> Any:
        """Make the call, and return its result as the library's users expect it."""
        if call.operator.kind is Kind.UNARY and call.options["out"] is None:
            ((name, value),) = call.operands.items()
            return self.run_unary(call, name, value)
        return self.unwrap(call).run()

    def run_unary(self, call: Call, name: Operand, value: Any) -> Any:
        """Do as `run` does for a function of one array, whose result can keep its labels."""
        return self.unwrap(call).run()

    def from_numpy(self, result: Any, call: Call) -> Any:
        """Convert a gradient from `backward` to the type that the library's users expect."""
        return result
