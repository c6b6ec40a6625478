"""Measures, limits and guards the memory that a call uses."""

import contextlib
import ctypes
import mmap
import sys
import tracemalloc
from pathlib import Path

import numpy as np

MIB = 2**20


def bytes_allocated(call):
    """Return the peak of Python's and NumPy's allocations."""
    tracemalloc.start()
    try:
        call()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def bytes_allocated_with_pytorch(call):
    """Add all that PyTorch allocates, which tracemalloc does not see."""
    import torch

    with torch.profiler.profile(profile_memory=True) as profile:
        by_numpy = bytes_allocated(call)
    return by_numpy + sum(max(event.self_cpu_memory_usage, 0) for event in profile.events())


def memory_in_use(field):
    """Read VmRSS, VmHWM or VmSize, in bytes."""
    fields = dict(line.split(":", 1) for line in Path("/proc/self/status").read_text().splitlines())
    return int(fields[field].split()[0]) * 1024


def growth_during(function, *args, **kwargs):
    """Return how far the resident size rose during a call, and the call's result."""
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    before = memory_in_use("VmHWM")
    result = function(*args, **kwargs)
    return memory_in_use("VmHWM") - before, result


@contextlib.contextmanager
def memory_limit(field, room):
    """Let VmSize or VmData grow by only so many bytes."""
    import resource  # which Windows lacks

    kind = {"VmSize": resource.RLIMIT_AS, "VmData": resource.RLIMIT_DATA}[field]
    before = resource.getrlimit(kind)
    resource.setrlimit(kind, (memory_in_use(field) + room, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(kind, before)


def protect(array):
    """Make any access to an array of whole pages fault."""
    pages = ctypes.c_void_p(array.ctypes.data), ctypes.c_size_t(array.nbytes)
    if sys.platform == "win32":
        no_access, before = 1, ctypes.c_ulong()
        assert ctypes.windll.kernel32.VirtualProtect(*pages, no_access, ctypes.byref(before))
    else:
        assert ctypes.pythonapi.mprotect(*pages, 0) == 0


def guarded_bytes(size, edge):
    """Allocate bytes whose "start" or "end" touches a page that faults on any access."""
    page = mmap.PAGESIZE
    memory = np.frombuffer(mmap.mmap(-1, (size // page + 3) * page), np.uint8)
    for guard in memory[:page], memory[-page:]:
        protect(guard)
    return memory[page : page + size] if edge == "start" else memory[-page - size : -page]
