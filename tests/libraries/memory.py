"""Measures what a call allocates, through NumPy and through PyTorch."""

import tracemalloc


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
