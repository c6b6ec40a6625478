"""Calls with their arguments bound, at no more cost than a program would pay."""

from collections.abc import Callable
from functools import partial
from typing import Any


def bound(function: Callable[..., Any], *args: Any, **options: Any) -> Callable[[], Any]:
    """Like `partial`, which would copy and unpack the keywords on every call."""
    if not options:
        return partial(function, *args)
    positional = {f"argument{i}": argument for i, argument in enumerate(args)}
    source = ", ".join([*positional, *(f"{name}={name}" for name in options)])
    return eval(f"lambda: function({source})", {"function": function, **positional, **options})
