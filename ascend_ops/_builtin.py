"""Replaces a `def` with the C operator of the same name. See csrc/bindings/python/function.h."""

import functools
import inspect
from collections.abc import Callable
from typing import Any, TypeVar, cast

from ascend_ops import _ascend_ops
from ascend_ops._pytorch_hooks import never_compiled

Function = TypeVar("Function", bound=Callable[..., Any])


@functools.cache
def _load_dispatch() -> Callable[..., Any]:
    from ascend_ops._adapters import dispatch

    return dispatch


@never_compiled
def _adapt(function: Callable[..., Any], values: tuple[Any, ...]) -> Any:
    return _load_dispatch()(function, values)


def builtin(definition: Function) -> Function:
    """Return the C operator, with the definition's signature, annotations and docstring."""
    signature = inspect.signature(definition)
    parameters = signature.parameters.values()
    function = _ascend_ops.make_function(
        definition.__name__,
        definition,
        _adapt,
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
