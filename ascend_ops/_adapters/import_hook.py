"""Loads the adapters of PyTorch and JAX as soon as their library is loaded.

An adapter registers the operators with its library. That cannot wait for the first call of an
operator, because an exported program can be loaded and run without one.
"""

import importlib.util
import sys
import warnings
from collections.abc import Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

_ADAPTERS = {"torch": "ascend_ops._adapters.pytorch", "jax": "ascend_ops._adapters.jax"}


def install() -> None:
    for library in _ADAPTERS:
        if sys.modules.get(library):
            _load_adapter(library)
        else:
            sys.meta_path.insert(0, _Watcher(library))


def _load_adapter(library: str) -> None:
    # A failure here must not stop a program that passes us none of the library's arrays. A call
    # with one imports the adapter again, and raises the error then.
    try:
        importlib.import_module(_ADAPTERS[library])
    except ImportError:
        pass
    except Exception as error:
        warnings.warn(f"ascend_ops cannot register with {library}: {error!r}", stacklevel=2)


class _Watcher:
    """An import hook that wraps one library's loader, and goes once that library has loaded."""

    def __init__(self, library: str) -> None:
        self.library, self.is_searching = library, False

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name != self.library or self.is_searching:
            return None
        self.is_searching = True
        try:
            spec = importlib.util.find_spec(name)
        finally:
            self.is_searching = False
        if spec and spec.loader:
            spec.loader = _WatchingLoader(spec.loader, self)  # type: ignore[assignment]
        return spec


class _WatchingLoader:
    def __init__(self, loader: Any, watcher: _Watcher) -> None:
        self.loader, self.watcher = loader, watcher

    def __getattr__(self, name: str) -> Any:
        return getattr(self.loader, name)

    def exec_module(self, module: Any) -> None:
        module.__loader__ = module.__spec__.loader = self.loader
        self.loader.exec_module(module)
        sys.meta_path[:] = [each for each in sys.meta_path if each is not self.watcher]
        _load_adapter(self.watcher.library)
