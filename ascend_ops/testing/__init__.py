"""Judge another implementation's results: against an operator, or against any reference."""

from ._cases import cases
from ._check import check
from ._report import Report
from ._ulp import assert_within_ulp, ulp_error
from ._verify import verify

__all__ = ["Report", "assert_within_ulp", "cases", "check", "ulp_error", "verify"]
