"""The C operator behind the public `compare_logits`, whose name it shares for error messages."""

from typing import SupportsIndex

from numpy.typing import ArrayLike

from .._core.builtin import Array, DType, internal


@internal
def compare_logits(
    logits: ArrayLike,
    target_logits: ArrayLike,
    labels: ArrayLike | None,
    ignore_index: SupportsIndex | None,
    axis: int,
    where: ArrayLike | None,
    dtype: DType = None,
    out: Array = None,
) -> Array:
    """Return a table whose first axis lists the columns of csrc/ops/logits/compare.c."""
