"""What PyTorch and JAX trace: each form of call once, and each role of an array in each dtype."""

import numpy as np
import pytest

from tests.support.arrays import FLOATS
from tests.support.catalogue import FORMS

LONG_ROWS = (6, 300)  # from which a loss hands a summary to its gradient

# Between them these have data, a list of data, weights, a number, a value, and a top-k teacher.
EVERY_ROLE = ["ndtri", "learned weights", "kl_div of a number", "one_hot of values", "sparse"]


def each_form_and_dtype(dtypes=FLOATS, only=lambda case: True):
    return pytest.mark.parametrize(
        ("case", "dtype"),
        [
            pytest.param(case, dtype, id=f"{name}-{np.dtype(dtype).name}")
            for name, case in FORMS.items()
            for dtype in (dtypes if name in EVERY_ROLE else [np.float32])
            if only(case)
        ],
    )


def is_learned(case):
    return bool(case.learned)
