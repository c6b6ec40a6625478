"""Replaces a `def` with the C operator of the same name. See csrc/bindings/python/function.h."""

import functools
import inspect
from collections.abc import Callable
from typing import Any, ClassVar, Self, TypeAlias, TypeVar, cast

from .._ascend_ops import connect, make_function
from . import enums
from .screening import screen

Function = TypeVar("Function", bound=Callable[..., Any])

# A result's type follows the inputs' library, and `out` and `dtype` may be PyTorch's.
Array: TypeAlias = Any
DType: TypeAlias = Any

PUBLIC_OPERATORS: dict[str, Callable[..., Any]] = {}


class OperatorBase:
    """The methods of the operators, whose type is otherwise in C. They act as built-ins do."""

    __slots__ = ()
    __name__: str

    # `_adapters.install` sets these. C calls `_dispatch` when given another library's arrays.
    _dispatch: ClassVar[Callable[[Any, tuple[Any, ...]], Any]]
    _call_from_python: ClassVar[Callable[[Any, tuple[Any, ...], dict[str, Any]], Any]]

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        # An ordinary call goes straight to C. torch.compile cannot read C, so it comes here.
        return OperatorBase._call_from_python(self, args, kwargs)

    def __get__(self, instance: object, owner: type | None = None) -> Self:
        # As a class attribute, an operator does not bind to the instance. Defining `__get__` makes
        # `help` and doctest treat the operator as a function.
        return self

    def __reduce__(self) -> str:
        return self.__name__

    def __repr__(self) -> str:
        return f"<built-in function {self.__name__}>"


connect(OperatorBase, enums, screen)


def builtin(definition: Function) -> Function:
    """Make a public operator, and list it for registration with PyTorch and Numba."""
    PUBLIC_OPERATORS[definition.__name__] = function = internal(definition)
    return function


def internal(definition: Function) -> Function:
    """Return the C operator, with the definition's signature, annotations and docstring."""
    signature = inspect.signature(definition)
    parameters = signature.parameters.values()
    function = make_function(
        definition.__name__,
        definition,
        tuple(p.name for p in parameters),
        {p.name: p.default for p in parameters if p.default is not p.empty},
        sum(p.kind is p.POSITIONAL_ONLY for p in parameters),
        sum(p.kind is not p.KEYWORD_ONLY for p in parameters),
    )
    functools.update_wrapper(function, definition)
    # A tool that unwrapped the operator would call the definition, which computes nothing.
    del vars(function)["__wrapped__"]
    vars(function)["__signature__"] = signature
    return cast(Function, function)
