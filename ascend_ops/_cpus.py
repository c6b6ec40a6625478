"""How many CPUs this process may use."""

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath


def _quotas(root: Path) -> Iterator[float]:
    """Yield the CPU quota of each control group that holds this process, in CPUs."""
    for membership in (root / "proc/self/cgroup").read_text().splitlines():
        _, controllers, path = membership.split(":", 2)
        if controllers and "cpu" not in controllers.split(","):
            continue
        # Version 2 has one unnamed hierarchy and one file; version 1 a mount and two files.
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


def usable_cpus(root: Path = Path("/")) -> int:
    """Return the CPUs that affinity and the container's quota allow. `root` is for tests."""
    cpus = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    with suppress(OSError):
        cpus = min([cpus, *map(math.ceil, _quotas(root))])
    return cpus
