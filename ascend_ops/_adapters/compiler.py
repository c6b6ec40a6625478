"""Steers torch.compile, if the program uses it, without importing PyTorch."""

import functools
import sys
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")


def never_compiled(function: Callable[Parameters, Result]) -> Callable[Parameters, Result]:
    """Keep torch.compile from tracing `function`, whose NumPy code it would get wrong.

    `torch.compiler.disable` alone would import the compiler, and stall every program's first call.
    """
    disabled: Any = None

    @functools.wraps(function)
    def wrapper(*args: Parameters.args, **kwargs: Parameters.kwargs) -> Result:
        nonlocal disabled
        if "torch._dynamo" not in sys.modules:
            return function(*args, **kwargs)
        if disabled is None:
            disabled = sys.modules["torch"].compiler.disable(function)
        return disabled(*args, **kwargs)  # type: ignore[no-any-return]

    return wrapper


def is_compiling() -> bool:
    """Tell whether torch.compile is tracing the caller, rather than Python running it."""
    torch = sys.modules.get("torch")
    return torch is not None and torch.compiler.is_dynamo_compiling()


def break_graph(reason: str) -> None:
    torch = sys.modules["torch"]
    if torch._dynamo.graph_break.__code__.co_argcount:  # Older releases take no reason.
        torch._dynamo.graph_break(msg=reason)
    else:
        torch._dynamo.graph_break()


def between_graphs(
    advice: str,
) -> Callable[[Callable[Parameters, Result]], Callable[Parameters, Result]]:
    """Make torch.compile break its graph at a function that needs its arrays' values.

    With `fullgraph=True` the break is an error, whose message includes `advice`.
    """

    def decorate(function: Callable[Parameters, Result]) -> Callable[Parameters, Result]:
        reason = f"{function.__name__} cannot be traced, as it needs the data; {advice}"
        uncompiled = never_compiled(function)

        @functools.wraps(function)
        def wrapper(*args: Parameters.args, **kwargs: Parameters.kwargs) -> Result:
            if is_compiling():
                break_graph(reason)
            return uncompiled(*args, **kwargs)

        return wrapper

    return decorate
