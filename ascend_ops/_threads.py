"""How many threads a call may use, and on which CPUs."""

import os
import sys

from ascend_ops import _ascend_ops
from ascend_ops._cpus import openmp_places, usable_cpus


class _Automatic:
    """The default thread count: OMP_NUM_THREADS or the number of CPUs, but at most PyTorch's.

    It is not fixed at import, because PyTorch may be imported later, and lowers its own count in
    a DataLoader's workers.
    """

    def __init__(self) -> None:
        # OMP_NUM_THREADS may list a count for each nesting level. A bad value is ignored here, and
        # left for OpenMP to report.
        self.openmp_threads = _positive_integer(os.environ.get("OMP_NUM_THREADS", "").split(",")[0])
        self.cpus = usable_cpus()
        self.has_seen_pytorch = False

    def count(self) -> int:
        pytorch_threads = getattr(sys.modules.get("torch"), "get_num_threads", None)
        if pytorch_threads and not self.has_seen_pytorch:
            self.has_seen_pytorch = True
            # PyTorch's OpenMP may have pinned the main thread to one of its places. Our workers
            # would inherit that affinity, so they are given the CPUs of all the places.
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
    """Work out the thread count, set it in the extension, and return it."""
    # Called even when a count was chosen, because it also sets the workers' CPUs.
    automatic = _automatic.count()
    return _ascend_ops.set_num_threads(_limit or _chosen or automatic)


def choose(count: int) -> None:
    global _chosen, _limit
    _chosen, _limit = _ascend_ops.set_num_threads(count), None


def limit() -> int | None:
    return _limit


def set_limit(count: int | None) -> None:
    """Hold the count at threadpoolctl's limit, or with None lift that."""
    global _limit
    _limit = count
    current()


def configure_from_environment() -> None:
    if count := _count_in_environment():
        choose(count)
    current()
