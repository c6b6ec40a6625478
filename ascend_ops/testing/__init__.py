"""Judge another implementation's results: against an operator, or against any reference."""

from ._check import check
from ._report import Report
from ._ulp import assert_within_ulp, ulp_error

__all__ = ["Report", "assert_within_ulp", "check", "ulp_error"]
