"""Threads and instruction sets."""

import os
from typing import TypedDict

from ascend_ops import _ascend_ops
from ascend_ops._cpus import usable_cpus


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
    _ascend_ops.set_num_threads(n)


def get_num_threads() -> int:
    """Return the most threads that a call may use.

    Until `set_num_threads` is called, that is ``ASCEND_OPS_NUM_THREADS``, else
    ``OMP_NUM_THREADS``, else the CPUs that affinity and the container's quota allow.

    Examples
    --------
    >>> import ascend_ops as ao
    >>> ao.get_num_threads() >= 1
    True
    """
    return _ascend_ops.get_num_threads()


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


def _positive_integer(text: str) -> int | None:
    digits = text.strip()
    return int(digits) or None if digits.isascii() and digits.isdigit() else None


def _default_threads() -> int:
    if own := os.environ.get("ASCEND_OPS_NUM_THREADS"):
        if threads := _positive_integer(own):
            return threads
        raise ValueError(f"ASCEND_OPS_NUM_THREADS must be an integer from 1 up, not {own!r}")
    # OpenMP allows a list, one per nesting level. A bad value is for its owners to report.
    outermost = os.environ.get("OMP_NUM_THREADS", "").split(",")[0]
    return _positive_integer(outermost) or usable_cpus()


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
    set_num_threads(_default_threads())
