"""How many threads a call may use, and on which CPUs."""

import os
import sys

from ascend_ops import _ascend_ops
from ascend_ops._cpus import openmp_places, usable_cpus


class _Automatic:
    """The count while nobody has chosen one: the CPUs' number, but no more than PyTorch's.

    PyTorch may be imported later, and lowers its count in a DataLoader's workers.
    """

    def __init__(self) -> None:
        # OpenMP allows a list, one per nesting level. A bad value is for its owners to report.
        self.openmp_threads = _positive_integer(os.environ.get("OMP_NUM_THREADS", "").split(",")[0])
        self.cpus = usable_cpus()
        self.has_seen_pytorch = False

    def count(self) -> int:
        pytorch_threads = getattr(sys.modules.get("torch"), "get_num_threads", None)
        if pytorch_threads and not self.has_seen_pytorch:
            self.has_seen_pytorch = True
            # OMP_PROC_BIND has pinned the main thread to one of these, which workers would inherit.
            if places := openmp_places():
                _ascend_ops.set_worker_cpus(places)
                self.cpus = usable_cpus(allowed=len(places))
        most = self.openmp_threads or self.cpus
        return min(most, int(pytorch_threads())) if pytorch_threads else most


def _positive_integer(text: str) -> int | None:
    digits = text.strip()
    return int(digits) or None if digits.isascii() and digits.isdigit() else None


def _count_in_environment() -> int | None:
    text = os.environ.get("ASCEND_OPS_NUM_THREADS", "")
    if text and not _positive_integer(text):
        raise ValueError(f"ASCEND_OPS_NUM_THREADS must be an integer from 1 up, not {text!r}")
    return _positive_integer(text)


_automatic = _Automatic()
_chosen: int | None = None
_limit: int | None = None


def current() -> int:
    """Work the count out, and put it in force."""
    automatic = _automatic.count()  # Even a chosen count needs the workers' CPUs that this finds.
    return _ascend_ops.set_num_threads(_limit or _chosen or automatic)


def choose(count: int) -> None:
    global _chosen, _limit
    _chosen, _limit = _ascend_ops.set_num_threads(count), None


def limit(count: int) -> None:
    """Obey threadpoolctl, which lifts a limit by setting the count that it found."""
    global _limit
    _limit = None if count == (_chosen or _automatic.count()) else max(count, 1)
    current()


def configure_from_environment() -> None:
    if count := _count_in_environment():
        choose(count)
    current()
    _ascend_ops.set_thread_advisor(current)
