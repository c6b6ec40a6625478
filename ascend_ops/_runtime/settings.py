"""Threads, instruction sets, kept memory, and where the C header is."""

import contextlib
import os
import sys
from pathlib import Path
from typing import TypedDict

import threadpoolctl

from .._ascend_ops import (
    available_isas,
    select_isa,
    selected_isa,
    set_kept_bytes,
    set_thread_advisor,
)
from . import threads
from .threadpool import PoolController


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
    threads.choose(n)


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
    return threads.current()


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
        "isa": selected_isa(),
        "available_isas": available_isas(),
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
    return str(Path(__file__).parents[1] / "include")


def _is_in_a_dask_worker() -> bool:
    """Tell whether this is a Dask worker, whose memory limit would count the kept memory."""
    with contextlib.suppress(KeyError, AttributeError, ValueError):
        return sys.modules["distributed"].get_worker() is not None
    return False


def _prepare_large_call() -> None:
    """Update the settings, as the process may since have loaded PyTorch or become a Dask worker."""
    threads.current()
    if _is_in_a_dask_worker() and not most_kept_bytes():
        set_kept_bytes(0)


def _integer_in(variable: str, lowest: int) -> int | None:
    text = os.environ.get(variable, "").strip()
    if text and not (text.isdecimal() and int(text) >= lowest):
        raise ValueError(f"{variable} must be an integer from {lowest} up, not {text!r}")
    return int(text) if text else None


def most_kept_bytes() -> int:
    """Return how much of freed results' memory may be kept for new ones."""
    mib = _integer_in("ASCEND_OPS_KEEP_MIB", 0)
    return (mib if mib is not None else 0 if _is_in_a_dask_worker() else 512) << 20


def configure(version: str) -> None:
    """Apply the environment variables that are not empty, and register with threadpoolctl."""
    if isa := os.environ.get("ASCEND_OPS_ISA"):
        available = available_isas()
        if isa not in available:
            raise ValueError(
                f"ASCEND_OPS_ISA must be one that this CPU can run ({', '.join(available)}), "
                f"not {isa!r}"
            )
        select_isa(isa)
    set_kept_bytes(most_kept_bytes())
    if count := _integer_in("ASCEND_OPS_NUM_THREADS", 1):
        threads.choose(count)
    threads.current()
    set_thread_advisor(_prepare_large_call)
    PoolController.package_version = version
    threadpoolctl.register(PoolController)
