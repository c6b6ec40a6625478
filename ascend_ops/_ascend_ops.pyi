"""The C extension, whose source is in csrc/bindings/python/.

`function` is always an operator, and `values` a tuple with a value for each of its parameters.
A ValueError about one element has the attributes `argument`, `position` and `allowed`.
"""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

_Function: TypeAlias = Callable[..., Any]
_Values: TypeAlias = tuple[Any, ...]

LONGEST_LIST: int
PADDING_CEILING: int  # a top-k entry with this log-probability or less is padding

def connect(base: type, enums: object, screen: Callable[[str, object], bool], /) -> None:
    """Give the operators' base class, the module of their enums, and `_core.screening.screen`."""

def make_function(
    name: str,
    definition: _Function,
    names: tuple[str, ...],
    defaults: dict[str, Any],
    positional_only: int,
    positional: int,
    /,
) -> _Function:
    """Make the operator that C describes under `name`."""

def fields_of(function: object, /) -> dict[str, Any]:
    """Return the fields of an `Operator`, with its kind and its roles by name."""

def bind(function: object, /, *args: object, **kwargs: object) -> _Values:
    """Return the values that a call would give the parameters."""

def run(function: _Function, values: _Values, /) -> Any:
    """Call the operator with these values."""

def plan(function: _Function, values: _Values, /) -> tuple[Any, ...]:
    """Check the call, and return the fields of a `Plan`."""

def divisors(function: _Function, values: _Values, /) -> Any:
    """Return what a reduction's sums are divided by, in float64 and the result's shape."""

def tally(function: _Function, values: _Values, /) -> tuple[Any, Any]:
    """Return a reduction's undivided sums, in float64, and what `divisors` returns."""

def summarise(function: _Function, values: _Values, /) -> tuple[Any, Any]:
    """Return the result as an array, and its summary or None.

    A summary holds statistics of each row, which `gradients` need not then compute again.
    """

def gradients(
    function: _Function,
    values: _Values,
    upstream: object,
    wanted: dict[str, int],
    summary: object,
    /,
) -> dict[str, Any]:
    """Return the gradients of the parameters that `wanted` names.

    In `wanted`, bit i asks for item i of a list, and bit 0 for any other parameter. An item's
    gradient may be the `upstream` object itself.
    """

def read_array(value: object, name: object, /) -> Any:
    """Convert an argument to a plain array, or raise, as the operators do."""

def view_memory(
    owner: object, address: int, dtype: object, shape: Sequence[int], steps: Sequence[int], /
) -> Any:
    """Make an array of memory that `owner` keeps alive. `steps` are strides in elements."""

def scalar_address(name: str, bits: int, /) -> int:
    """Return the address of a unary function's C version for one float of `bits` bits."""

def xla_handler() -> object:
    """Return the capsule of csrc/bindings/xla/handler.h."""

def set_num_threads(n: object, /) -> int:
    """Set the thread count, capped at the pool's largest size, and return it."""

def set_kept_bytes(most: int, /) -> None:
    """Set how much of freed results' memory is kept for reuse, and release all that is kept."""

def set_thread_advisor(advisor: Callable[[], object], /) -> None: ...
def set_worker_cpus(cpus: Sequence[int], /) -> None: ...
def available_isas() -> list[str]: ...
def selected_isa() -> str: ...
def select_isa(name: str, /) -> None: ...
