"""`ascend_ops` as a contender: this build, and another to compare it with."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any
from unittest.mock import patch

import ascend_ops

from .binding import bound
from .rows import Call


def bind(operator: str, call: Call, package: ModuleType = ascend_ops) -> Callable[[], Any]:
    return bound(getattr(package, operator), *call.args, **call.options)


@cache
def other_build(checkout: Path) -> ModuleType:
    """Import the package of a built checkout beside this one. It can take only NumPy arrays."""
    with patch.dict(sys.modules), patch.object(sys, "path", [str(checkout), *sys.path]):
        for name in [name for name in sys.modules if name.partition(".")[0] == "ascend_ops"]:
            del sys.modules[name]
        return import_module("ascend_ops")


@contextmanager
def one_thread() -> Iterator[None]:
    threads = ascend_ops.get_num_threads()
    ascend_ops.set_num_threads(1)
    try:
        yield
    finally:
        ascend_ops.set_num_threads(threads)
