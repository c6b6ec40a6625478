"""Replaces a `def` with the C function of the same name. See csrc/python/signature.h."""

import inspect
from collections.abc import Callable
from typing import Any, TypeVar, cast

from ascend_ops import _ascend_ops

Function = TypeVar("Function", bound=Callable[..., Any])


def _adapt(function: Callable[..., Any], /, **arguments: Any) -> Any:
    from ascend_ops._adapters import dispatch

    return dispatch(function, **arguments)


def builtin(definition: Function) -> Function:
    """Return the C function, with the definition's parameters, defaults and docstring."""
    parameters = inspect.signature(definition).parameters.values()
    # A built-in function carries its signature, without annotations, ahead of its docstring.
    bare = inspect.Signature([p.replace(annotation=p.empty) for p in parameters])
    description = (
        definition,
        _adapt,
        definition.__module__,
        f"{definition.__name__}{bare}\n--\n\n{inspect.getdoc(definition) or ''}",
        tuple(p.name for p in parameters),
        {p.name: p.default for p in parameters if p.default is not p.empty},
        sum(p.kind is p.POSITIONAL_ONLY for p in parameters),
        sum(p.kind is not p.KEYWORD_ONLY for p in parameters),
    )
    return cast(Function, _ascend_ops.adopt(definition.__name__, description))
