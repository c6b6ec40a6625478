"""Lets `numba.njit` call the unary functions on scalars. Numba finds this by its entry point."""

# Numba has no annotations.
# mypy: allow-untyped-calls, allow-untyped-decorators

from collections.abc import Callable
from typing import Any

from llvmlite import binding
from numba import types
from numba.core.errors import TypingError
from numba.extending import overload

from .._ascend_ops import scalar_address
from .._core.builtin import PUBLIC_OPERATORS
from .._core.description import Kind, describe


def register() -> None:
    for function in PUBLIC_OPERATORS.values():
        if describe(function).kind is Kind.UNARY:
            _register(function)


def _compiled(name: str, real: Any) -> Any:
    """Declare the C function by a symbol, because Numba cannot cache a call to a raw address."""
    symbol = f"ascend_ops_{name}_{real}"
    binding.add_symbol(symbol, scalar_address(name, real.bitwidth))
    return types.ExternalFunction(symbol, real(real))


def _register(function: Callable[..., Any]) -> None:
    name = function.__name__
    by_type = {real: _compiled(name, real) for real in (types.float32, types.float64)}

    # Numba wants the signatures of `choose` and its lambda to match, so neither is annotated.
    @overload(function)
    def choose(x):  # type: ignore[no-untyped-def] # noqa: ANN001, ANN202
        x = x.type if isinstance(x, types.Optional) else x
        if not isinstance(x, types.Float | types.Integer | types.Boolean):
            raise TypingError(f"in compiled code, {name} takes one real number; got {x}")
        real = types.float32 if x == types.float32 else types.float64
        compiled = by_type[real]
        return lambda x: compiled(x)
