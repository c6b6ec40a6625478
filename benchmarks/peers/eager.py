"""The eltwise idioms that NumPy and PyTorch have in common."""

from collections.abc import Callable
from functools import partial, reduce
from typing import Any

from ..harness.binding import bound
from ..harness.rows import Idioms


def fold(operation: Callable[..., Any], inputs: list[Any], size: int, out: Any) -> Idioms:
    """Combine the inputs left to right with a binary operation that takes `out`."""
    first, second, *rest = inputs
    destination = {} if out is None else {"out": out}
    if not rest:
        return {"one call": bound(operation, first, second, **destination)}

    def accumulate() -> Any:
        total = operation(first, second, **destination)
        for array in rest:
            operation(total, array, out=total)
        return total

    idioms: Idioms = {"in place": accumulate}
    # Once a temporary outgrows the cache, a new one for each step can only add page faults.
    if out is None and size <= 2**20:
        idioms["chained"] = partial(reduce, operation, inputs)
    return idioms
