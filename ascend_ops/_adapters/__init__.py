"""Other libraries' arrays. `_core/libraries.py` lists them; `adapter.py` says what each needs.

No adapter is imported until a call, or PyTorch or JAX, needs it.
"""

import functools
from collections.abc import Callable
from typing import Any

from .._ascend_ops import bind, run
from .._core.builtin import OperatorBase
from . import import_hook
from .compiler import is_compiling, never_compiled


def install() -> None:
    OperatorBase._dispatch, OperatorBase._call_from_python = _dispatch, _call_from_python
    import_hook.install()


@functools.cache
def _load_dispatch() -> Callable[..., Any]:
    from .dispatch import dispatch

    return dispatch


@never_compiled
def _dispatch(function: Any, values: tuple[Any, ...]) -> Any:
    return _load_dispatch()(function, values)


def _call_from_python(function: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    if is_compiling():
        from .pytorch.compiling import add_to_graph

        return add_to_graph(function.__name__, args, kwargs)
    return run(function, bind(function, *args, **kwargs))
