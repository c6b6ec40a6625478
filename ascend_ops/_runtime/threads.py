"""How many threads a call may use, and on which CPUs."""

import os
import sys

from .._ascend_ops import set_num_threads, set_worker_cpus
from .cpus import openmp_places, usable_cpus


class _Automatic:
    """The default thread count: OMP_NUM_THREADS or the number of CPUs, but at most PyTorch's.

    It is not fixed at import, because PyTorch may be imported later, and lowers its own count in
    a DataLoader's workers.
    """

    def __init__(self) -> None:
        # OMP_NUM_THREADS may list a count for each nesting level. A bad value is ignored here, and
        # left for OpenMP to report.
        first = os.environ.get("OMP_NUM_THREADS", "").split(",")[0].strip()
        self.openmp_threads = int(first) if first.isdecimal() else 0
        self.cpus = usable_cpus()
        self.has_seen_pytorch = False

    def count(self) -> int:
        pytorch_threads = getattr(sys.modules.get("torch"), "get_num_threads", None)
        if pytorch_threads and not self.has_seen_pytorch:
            self.has_seen_pytorch = True
            # PyTorch's OpenMP may have pinned the main thread to one of its places. Our workers
            # would inherit that affinity, so they are given the CPUs of all the places.
            if places := openmp_places():
                set_worker_cpus(places)
                self.cpus = usable_cpus(allowed=len(places))
        most = self.openmp_threads or self.cpus
        return min(most, int(pytorch_threads())) if pytorch_threads else most


_automatic = _Automatic()
chosen: int | None = None  # by set_num_threads or threadpoolctl


def current() -> int:
    """Work out the thread count, set it in the extension, and return it."""
    # Called even when a count was chosen, because it also sets the workers' CPUs.
    automatic = _automatic.count()
    return set_num_threads(chosen or automatic)


def choose(count: int) -> None:
    global chosen
    chosen = set_num_threads(count)


def restore(earlier: int | None) -> None:
    global chosen
    chosen = earlier
    current()
