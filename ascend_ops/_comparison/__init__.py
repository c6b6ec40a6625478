"""The comparison of two models' logits."""

from .comparison import LogitsComparison
from .function import compare_logits

__all__ = ["LogitsComparison", "compare_logits"]
