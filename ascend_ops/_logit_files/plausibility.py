"""Refuses a file given as logits that holds something else, whose softmax would look plausible.

Each row votes for probabilities, for logits or for neither, so that no odd row decides alone.
"""

import itertools
from collections.abc import Iterator
from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray

from .._core.call import cast
from .._files.errors import BadInputError
from .sources import Batch, Part

# Rounding to a half type, or to two decimals, moves a sum of probabilities about this far from 1.
_TOLERANCE = 0.02
# Probabilities that were cut to the top k, or to the first classes, add up to less than 1. A few
# logits often do so too, but this many hardly ever.
_ENOUGH_CLASSES, _LEAST_SUM = 8, 0.05
# Refusing one file of a folder takes at least this many values, as fewer may fit by chance.
_ENOUGH_ELEMENTS = 64
# Once probabilities lead by this many rows, the rest of a large file is not read.
_DECISIVE_LEAD = 1000


def only_logits(batches: Iterator[Batch]) -> Iterator[Batch]:
    total, suspect = 0, None
    for part, own in itertools.groupby(batches, lambda batch: batch.part):
        lead = 0
        for batch in own:
            if batch.rows.dtype.kind in "biu":
                raise BadInputError(
                    f"{part.path}: holds {batch.rows.dtype}; logits are floats. Pass labels with "
                    "--labels and masks with --where, and multiply quantised logits by their scale"
                )
            if (lead := lead + _lead_of_probabilities(batch.rows)) >= _DECISIVE_LEAD:
                _refuse(part)
            yield batch
        if lead * part.shape[-1] >= _ENOUGH_ELEMENTS:
            _refuse(part)
        total, suspect = total + lead, part if lead > 0 else suspect
    if suspect and total > 0:
        _refuse(suspect)


def _lead_of_probabilities(rows: NDArray[Any]) -> int:
    """Count the rows of probabilities, less those of logits. Constant and NaN rows are neither."""
    least_sum = _LEAST_SUM if rows.shape[1] >= _ENOUGH_CLASSES else 1 - _TOLERANCE
    with np.errstate(all="ignore"):
        # The first few classes show that nearly any row of logits is one, so few are read whole.
        first = cast(np.ascontiguousarray(rows[:, :_ENOUGH_CLASSES].T), np.float32)
        low, high = first.min(0), first.max(0)
        is_plain = (low < high) & ((low < 0) | (high > 1))
        rest = cast(rows[~is_plain], np.float32)
        low, high, sums = rest.min(1), rest.max(1), rest.sum(1)
        fits = (low >= 0) & (least_sum <= sums) & (sums <= 1 + _TOLERANCE)
        return int(np.where(fits, 1, -1)[low < high].sum() - is_plain.sum())


def _refuse(part: Part) -> NoReturn:
    raise BadInputError(
        f"{part.path}: holds probabilities, as most of its rows lie in [0, 1] and add up to 1 or "
        "less; pass logits, or the logarithms of these"
    )
