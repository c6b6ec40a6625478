"""Threads, instruction sets, kept memory, and where the C header is."""

import contextlib
import os
import sys
from pathlib import Path
from typing import TypedDict

from ascend_ops import _ascend_ops, _threads


class RuntimeInfo(TypedDict):
    """What `runtime_info` returns."""

    isa: str
    available_isas: list[str]
    threads: int


def set_num_threads(n: int) -> None:
    """Set the most threads that a call may use, the calling one included.

    The setting holds for the whole process and never changes a result.

    Parameters
    ----------
    n : int
        1 or more. The pool has at most 1024 threads, so a larger value means 1024.

    Examples
    --------
    >>> import ascend_ops as ao
    >>> before = ao.get_num_threads()
    >>> ao.set_num_threads(1)
    >>> ao.get_num_threads()
    1
    >>> ao.set_num_threads(before)
    """
    _threads.choose(n)


def get_num_threads() -> int:
    """Return the most threads that a call may use.

    Until `set_num_threads` is called, that is ``ASCEND_OPS_NUM_THREADS``. Without either, it is
    ``OMP_NUM_THREADS`` or the CPUs that affinity and the container's quota allow, but no more than
    ``torch.get_num_threads()`` once PyTorch has been imported.

    Examples
    --------
    >>> import ascend_ops as ao
    >>> ao.get_num_threads() >= 1
    True
    """
    return _threads.current()


def runtime_info() -> RuntimeInfo:
    """Describe how calls run on this machine.

    Returns
    -------
    dict
        ``isa``, the instruction set in use; ``available_isas``, those that this CPU can run, best
        first, any of which ``ASCEND_OPS_ISA`` may force; and ``threads``.

    Examples
    --------
    >>> import ascend_ops as ao
    >>> ao.runtime_info()["available_isas"][-1]
    'portable'
    """
    return {
        "isa": _ascend_ops.selected_isa(),
        "available_isas": _ascend_ops.available_isas(),
        "threads": get_num_threads(),
    }


def get_include() -> str:
    """Return the folder that holds ``ascend_ops.h``, the header of the C API.

    Examples
    --------
    >>> import os, ascend_ops as ao
    >>> os.listdir(ao.get_include())
    ['ascend_ops.h']
    """
    return str(Path(__file__).with_name("include"))


def _is_in_a_dask_worker() -> bool:
    """Such a worker is paused or killed by its resident size, in which kept memory counts."""
    with contextlib.suppress(KeyError, AttributeError, ValueError):
        return sys.modules["distributed"].get_worker() is not None
    return False


def _prepare_large_call() -> None:
    """Follow the process, which may have loaded PyTorch or become a worker since import."""
    _threads.current()
    if _is_in_a_dask_worker() and not most_kept_bytes():
        _ascend_ops.set_kept_bytes(0)


def most_kept_bytes() -> int:
    """Return how much of freed results' memory may be kept for new ones."""
    default = "0" if _is_in_a_dask_worker() else "512"
    text = os.environ.get("ASCEND_OPS_KEEP_MIB", "").strip() or default
    if not (text.isascii() and text.isdigit()):
        raise ValueError(f"ASCEND_OPS_KEEP_MIB must be an integer from 0 up, not {text!r}")
    return int(text) << 20


def configure_from_environment() -> None:
    """Apply the environment variables. An empty one counts as unset."""
    if isa := os.environ.get("ASCEND_OPS_ISA"):
        available = _ascend_ops.available_isas()
        if isa not in available:
            raise ValueError(
                f"ASCEND_OPS_ISA must be one that this CPU can run ({', '.join(available)}), "
                f"not {isa!r}"
            )
        _ascend_ops.select_isa(isa)
    _ascend_ops.set_kept_bytes(most_kept_bytes())
    _threads.configure_from_environment()
    _ascend_ops.set_thread_advisor(_prepare_large_call)
