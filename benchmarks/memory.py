"""Peak resident memory, as Linux counts it."""

import ctypes
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any


def peak_bytes() -> int:
    status = Path("/proc/self/status").read_text()
    return 1024 * int(re.findall(r"VmHWM:\s*(\d+)", status)[0])


def reset_peak() -> None:
    ctypes.CDLL(None).malloc_trim(0)  # or a call could hide in freed memory that is still resident
    Path("/proc/self/clear_refs").write_text("5")


def growth_during(run: Callable[[], Any]) -> int:
    reset_peak()
    before = peak_bytes()
    result = run()
    growth = peak_bytes() - before
    del result
    return growth
