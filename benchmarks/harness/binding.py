"""Binds a call's arguments, with no more overhead than writing the call out."""

from collections.abc import Callable
from functools import partial
from typing import Any


def bound(function: Callable[..., Any], *args: Any, **options: Any) -> Callable[[], Any]:
    """Like `partial`, but without copying and unpacking the keywords on every call."""
    if not options:
        return partial(function, *args)
    positional = {f"argument{i}": argument for i, argument in enumerate(args)}
    source = ", ".join([*positional, *(f"{name}={name}" for name in options)])
    return eval(f"lambda: function({source})", {"function": function, **positional, **options})
