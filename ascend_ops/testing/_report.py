"""The outcome of a check."""

import math
from dataclasses import dataclass, field
from typing import Any

from ._standards import STANDARDS


@dataclass(frozen=True, repr=False)
class Report:
    """What `check` or `verify` found. It is true if the result passed, and prints as a diagnosis.

    Attributes
    ----------
    passed : bool
        Every element is within its allowance, the error that `check` allows it.
    size, failures : int
        The number of elements, and of those beyond their allowance.
    excused : int
        The number that pass with a value that usual kernels give and we do not, such as a NaN.
    worst_index : tuple of int or None
        The element whose error is the largest multiple of its allowance; None if all pass.
    max_ulp : float
        The largest error of an element that is not excused, in ULPs of the result's dtype.
    verdicts : dict of str to bool
        Whether the result meets CANN's standards ``"mixed"``, ``"stat_rel_err"`` and ``"close"``.
    margin : float
        The largest error as a fraction of its allowance. It is above 1 if an element fails.
    undecided : int
        The number of elements whose true value is not 0, but where 0 would have passed.
    """

    size: int
    failures: int
    excused: int
    worst_index: tuple[int, ...] | None
    max_ulp: float
    verdicts: dict[str, bool]
    margin: float
    undecided: int
    _text: str = field(compare=False)
    _shortfalls: dict[str, str] = field(compare=False)

    @property
    def passed(self) -> bool:
        return self.failures == 0

    def assert_passed(self) -> None:
        """Raise an `AssertionError` with the diagnosis, unless the result passed."""
        __tracebackhide__ = True  # pytest then points at the caller's line
        if not self.passed:
            raise AssertionError(self._text)

    def to_dict(self) -> dict[str, Any]:
        """Return the attributes, and the text as ``"message"``, ready for JSON.

        An infinite `max_ulp` or `margin` becomes None.
        """
        return {
            "passed": self.passed,
            "message": self._text,
            "size": self.size,
            "failures": self.failures,
            "excused": self.excused,
            "undecided": self.undecided,
            "worst_index": None if self.worst_index is None else [*self.worst_index],
            "max_ulp": self.max_ulp if math.isfinite(self.max_ulp) else None,
            "margin": self.margin if math.isfinite(self.margin) else None,
            "verdicts": dict(self.verdicts),
        }

    def __bool__(self) -> bool:
        return self.passed

    def __repr__(self) -> str:
        return self._text


def joined(reports: list[Report], text: str) -> Report:
    """Return one report for several that passed."""
    shortfalls = {
        name: next((each._shortfalls[name] for each in reports if each._shortfalls[name]), "")
        for name in STANDARDS
    }
    return Report(
        size=sum(each.size for each in reports),
        failures=0,
        excused=sum(each.excused for each in reports),
        worst_index=None,
        max_ulp=max(each.max_ulp for each in reports),
        verdicts={name: not shortfall for name, shortfall in shortfalls.items()},
        margin=max(each.margin for each in reports),
        undecided=sum(each.undecided for each in reports),
        _text=text,
        _shortfalls=shortfalls,
    )


def failed_outright(text: str, size: int) -> Report:
    """Return the report of a kernel that gave no result to judge."""
    return Report(
        size=size,
        failures=max(size, 1),
        excused=0,
        worst_index=None,
        max_ulp=math.inf,
        verdicts=dict.fromkeys(STANDARDS, False),
        margin=math.inf,
        undecided=0,
        _text=text,
        _shortfalls=dict.fromkeys(STANDARDS, text),
    )
