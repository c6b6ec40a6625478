"""Peak resident memory, as Linux counts it."""

import ctypes
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ascend_ops import _ascend_ops
from ascend_ops._runtime import settings


def peak_bytes() -> int:
    status = Path("/proc/self/status").read_text()
    return 1024 * int(re.findall(r"VmHWM:\s*(\d+)", status)[0])


def reset_peak() -> None:
    # Release the freed memory that we or malloc keep: a call that reused it would show no growth.
    _ascend_ops.set_kept_bytes(settings.most_kept_bytes())
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")


def growth_during(run: Callable[[], Any]) -> int:
    reset_peak()
    before = peak_bytes()
    result = run()
    growth = peak_bytes() - before
    del result
    return growth
