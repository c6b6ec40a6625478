"""The standards of CANN's test kit, as in Atlas-Ascend-Fork/ops-test-kit at commit 6fd9eb3.

Each compares a result with the golden: the reference rounded to the result's dtype.
"""

import math
from typing import NamedTuple

import numpy as np

from ._floats import Array, are_same, spacing

STANDARDS = ("mixed", "stat_rel_err", "close")
# `mixed` lets the largest error reach this many ULPs, if that is more than its constant.
_MIXED_LARGEST_ULPS = 32


class _Limits(NamedTuple):
    mixed_rtol: float
    mixed_atol: float
    mixed_largest_error: float
    mean_relative_error: float
    close_rtol_and_share: float


# The kit applies float32's limits to any other dtype.
_LIMITS = {
    "float32": _Limits(2**-10, 2**-16, 0.01, 2**-13, 1e-4),
    "float16": _Limits(2**-9, 2**-9, 0.1, 2**-10, 1e-3),
    "bfloat16": _Limits(2**-6, 2**-6, 1, 2**-7, 1e-3),
    "float8_e4m3fn": _Limits(2**-2, 2**-4, 1, 2**-3, 2**-2),
    "float8_e5m2": _Limits(2**-1, 2**-3, 0.1, 2**-2, 2**-1),
}


class CloseTolerance(NamedTuple):
    """What a case list may set for `close`. None stands for the dtype's default."""

    rtol: float | None = None
    share: float | None = None  # the share of the elements that may be outside the tolerance
    atol: float = 1e-8


class Standards:
    """Adds up what the verdicts need. `add` need not be given elements that equal their golden."""

    def __init__(self, dtype: np.dtype[np.generic], close: CloseTolerance) -> None:
        self._dtype = dtype.type
        self._limits = limits = _LIMITS.get(dtype.name, _LIMITS["float32"])
        default = limits.close_rtol_and_share
        self._close_rtol = default if close.rtol is None else close.rtol
        self._close_share = default if close.share is None else close.share
        self._close_atol = close.atol
        self._mixed_misses = self._close_misses = 0
        self._largest_error = self._largest_relative = self._sum_of_relative = 0.0
        self._golden_at_largest_error = 0.0

    def add(self, actual: Array, golden: Array) -> None:
        error, size = np.abs(actual - golden), np.abs(golden)
        if not np.isfinite(error).all():
            is_finite = np.isfinite(error)
            error = np.where(is_finite, error, np.where(are_same(actual, golden), 0, np.inf))
            size = np.where(is_finite, size, 0)
        limits = self._limits
        self._mixed_misses += int(
            np.count_nonzero(error > limits.mixed_atol + limits.mixed_rtol * size)
        )
        self._close_misses += int(
            np.count_nonzero(error > self._close_atol + self._close_rtol * size)
        )
        relative = error / (size + 1e-7)
        if error.max(initial=0) > self._largest_error:
            worst = error.argmax()
            self._largest_error = float(error[worst])
            self._golden_at_largest_error = float(size[worst])
        self._largest_relative = float(relative.max(initial=self._largest_relative))
        self._sum_of_relative += float(relative.sum())

    def shortfalls(self, size: int, finite: int) -> dict[str, str]:
        limits, threshold = self._limits, self._limits.mean_relative_error
        mean_relative = self._sum_of_relative / max(finite, 1)
        (ulp,) = spacing(np.array([self._golden_at_largest_error]), self._dtype)
        largest_allowed = max(limits.mixed_largest_error, _MIXED_LARGEST_ULPS * float(ulp))
        # Each measure with its limit. The kit's stat_rel_err wants them below, not at it.
        measures: dict[str, list[tuple[str, float, float]]] = {
            "mixed": [
                ("count outside the tolerance", self._mixed_misses, 0.01 * size),
                ("largest error", self._largest_error, largest_allowed),
            ],
            "stat_rel_err": [
                ("mean relative error", mean_relative, math.nextafter(threshold, 0)),
                (
                    "largest relative error",
                    self._largest_relative,
                    math.nextafter(10 * threshold, 0),
                ),
            ],
            "close": [
                ("count outside the tolerance", self._close_misses, self._close_share * size)
            ],
        }
        return {
            name: "; ".join(
                f"the {measure} is {value:.6g}, with a limit of {limit:.6g}"
                for measure, value, limit in each
                if value > limit
            )
            for name, each in measures.items()
        }
