"""Refuses a file given as logits that holds something else, whose softmax would look plausible."""

from collections.abc import Iterator
from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray

from .._files.errors import BadInputError
from .sources import Batch

# Rounding to a half type, or to two decimals, moves a sum of probabilities about this far from 1.
_TOLERANCE = 0.02
# A few logits may lie in [0, 1] and add up to 1 by chance. This many in a row do not.
_ENOUGH_ELEMENTS = 64


def only_logits(batches: Iterator[Batch]) -> Iterator[Batch]:
    suspect, elements, has_logits = None, 0, False
    for batch in batches:
        if batch.rows.dtype.kind in "biu":
            raise BadInputError(
                f"{batch.part.path}: holds {batch.rows.dtype}; logits are floats. Pass labels with "
                "--labels and masks with --where, and multiply quantised logits by their scale"
            )
        count = _count_probabilities(batch.rows)
        if count is None:
            elements, has_logits = 0, True
        elif count:
            suspect, elements = batch, elements + count
        if suspect and elements >= _ENOUGH_ELEMENTS:
            _refuse(suspect)
        yield batch
    if suspect and not has_logits:
        _refuse(suspect)


def _count_probabilities(rows: NDArray[Any]) -> int | None:
    """Return None if any row is no distribution. Padding, of zeros or NaN, tells nothing."""
    with np.errstate(all="ignore"):
        if (rows[0, :_ENOUGH_ELEMENTS] < 0).any() or (rows < 0).any():  # The first test is quick.
            return None
        sums = rows.astype(np.float64).sum(-1)
        sums = sums[sums > 0]
    return len(sums) * rows.shape[1] if np.all(np.abs(sums - 1) <= _TOLERANCE) else None


def _refuse(batch: Batch) -> NoReturn:
    raise BadInputError(
        f"{batch.part.path}: holds probabilities, as its rows lie in [0, 1] and add up to 1; pass "
        "logits, or the logarithms of these"
    )
