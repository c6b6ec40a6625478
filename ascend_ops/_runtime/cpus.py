"""How many CPUs this process may use."""

import ctypes
import math
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

import threadpoolctl


def _quotas(root: Path) -> Iterator[float]:
    """Yield the CPU quota of each control group that holds this process, in CPUs."""
    for membership in map(os.fsdecode, (root / "proc/self/cgroup").read_bytes().splitlines()):
        _, controllers, path = membership.split(":", 2)
        if controllers and "cpu" not in controllers.split(","):
            continue
        # Version 2 of cgroups has one unnamed hierarchy, and one file for quota and period. Version
        # 1 has a mount for each controller, and two files.
        mount = root / "sys/fs/cgroup" / ("cpu" if controllers else "")
        files = ["cpu.cfs_quota_us", "cpu.cfs_period_us"] if controllers else ["cpu.max"]
        group = PurePosixPath(path.lstrip("/"))
        for ancestor in (group, *group.parents):
            # A container sees only some ancestors, and "max" means no quota.
            with suppress(OSError, ValueError):
                text = " ".join((mount / ancestor / name).read_text() for name in files)
                quota, period = map(int, text.split())
                if quota > 0:
                    yield quota / period


def usable_cpus(root: Path = Path("/"), allowed: int | None = None) -> int:
    """Count the CPUs that affinity and the container's quota permit.

    `allowed` replaces the count from affinity. `root` is for tests.
    """
    if allowed is None and hasattr(os, "sched_getaffinity"):
        allowed = len(os.sched_getaffinity(0))
    cpus = allowed or os.cpu_count() or 1
    with suppress(OSError):
        cpus = min([cpus, *map(math.ceil, _quotas(root))])
    return cpus


def openmp_places() -> list[int]:
    """List the CPUs among which a loaded OpenMP runtime pins its threads; none if it does not."""
    if not any(map(os.environ.get, ("OMP_PROC_BIND", "OMP_PLACES", "GOMP_CPU_AFFINITY"))):
        return []
    cpus: set[int] = set()
    for runtime in threadpoolctl.ThreadpoolController().select(user_api="openmp").lib_controllers:
        for place in range(runtime.dynlib.omp_get_num_places()):
            numbers = (ctypes.c_int * runtime.dynlib.omp_get_place_num_procs(place))()
            runtime.dynlib.omp_get_place_proc_ids(place, numbers)
            cpus.update(numbers)
    return sorted(cpus)
