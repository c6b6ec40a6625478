"""The outcome of a check."""

from dataclasses import dataclass, field


@dataclass(frozen=True, repr=False)
class Report:
    """What `check` found. It is true if the result passed, and prints as a diagnosis.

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
    """

    size: int
    failures: int
    excused: int
    worst_index: tuple[int, ...] | None
    max_ulp: float
    verdicts: dict[str, bool]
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

    def __bool__(self) -> bool:
        return self.passed

    def __repr__(self) -> str:
        return self._text
