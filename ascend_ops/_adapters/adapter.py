"""What the adapter of a library offers."""

from abc import abstractmethod
from typing import Any, Protocol

from .._core.call import Call, Operand
from .._core.description import Kind


class Adapter(Protocol):
    """An adapter's module has one of these as `ADAPTER`. A subclass need only give `to_numpy`.

    It deals with its own library alone. If a call has a second library's arrays, running the
    converted call leads to that one's adapter.
    """

    library: str  # as `_core/libraries.py` names it

    @abstractmethod
    def to_numpy(self, name: Operand, value: Any) -> Any:
        """Return one of the library's arrays as NumPy's, or as one nearer to that, or raise."""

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
        """The same for a function of one array, whose result can keep that array's labels."""
        return self.unwrap(call).run()

    def from_numpy(self, result: Any, call: Call) -> Any:
        """Return a gradient that `backward` has found for the call, as those users expect it."""
        return result
