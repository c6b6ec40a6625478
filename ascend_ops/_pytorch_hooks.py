"""Hooks into PyTorch, if the program uses it, without importing it."""

import functools
import importlib.util
import sys
import warnings
from collections.abc import Callable, Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType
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
                from ascend_ops._adapters.pytorch.compiling import break_graph

                break_graph(reason)
            return uncompiled(*args, **kwargs)

        return wrapper

    return decorate


def register_operators() -> None:
    """Define `torch.ops.ascend_ops` as soon as both libraries are loaded.

    The first call with a tensor would be too late for `torch.export.load`.
    """
    if sys.modules.get("torch"):
        _register()
    else:
        sys.meta_path.insert(0, _Watcher())


def _register() -> None:
    # A failure here must not stop a program that passes us no tensors. A call with a tensor imports
    # the adapter again, and raises the error then.
    try:
        importlib.import_module("ascend_ops._adapters.pytorch")
    except ImportError:
        pass
    except Exception as error:
        warnings.warn(f"ascend_ops cannot register with PyTorch: {error!r}", stacklevel=2)


class _Watcher:
    """An import hook that wraps PyTorch's loader, to register the operators once it has loaded."""

    def __init__(self) -> None:
        self.is_searching = False

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name != "torch" or self.is_searching:
            return None
        self.is_searching = True
        try:
            spec = importlib.util.find_spec(name)
        finally:
            self.is_searching = False
        if spec and spec.loader:
            spec.loader = _RegisteringLoader(spec.loader)  # type: ignore[assignment]
        return spec


class _RegisteringLoader:
    def __init__(self, loader: Any) -> None:
        self.loader = loader

    def __getattr__(self, name: str) -> Any:
        return getattr(self.loader, name)

    def exec_module(self, module: Any) -> None:
        module.__loader__ = module.__spec__.loader = self.loader
        self.loader.exec_module(module)
        sys.meta_path[:] = [each for each in sys.meta_path if not isinstance(each, _Watcher)]
        _register()
