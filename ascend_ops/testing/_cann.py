"""Where CANN reads an attribute differently from our operators."""

from typing import Any

import numpy as np

from .._core.call import cast
from .._core.enums import EltwiseMode
from ._floats import Array


def cann_weights(mode: Any, coeff: Any) -> Array | None:
    """Return `coeff` as CANN reads it: rounded to float32, and ignored unless the mode is sum."""
    if coeff is None or mode not in ("sum", EltwiseMode.SUM):
        return None
    if np.asarray(coeff).dtype.kind not in "iuf":
        raise TypeError(f"coeff must be a list of numbers, not {coeff!r}")
    return cast(coeff, np.float32)
