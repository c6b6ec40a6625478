"""Rounding and unshifted labels are noticed in other libraries' arrays too."""

import numpy as np
import pytest

import ascend_ops as ao
from tests.comparison.test_pitfalls import HALF, UNSHIFTED, findings


@pytest.mark.parametrize(
    ("library", "wrap"),
    [("torch", "tensor"), ("dask.array", "from_array"), ("xarray", "DataArray")],
)
def test_other_libraries(library, wrap):
    wrap = getattr(pytest.importorskip(library), wrap)
    assert findings(wrap(HALF), wrap(HALF), wrap(UNSHIFTED)) == findings(HALF, HALF, UNSHIFTED)


def test_a_dask_array_of_unknown_size():
    lazy = pytest.importorskip("dask.array").from_array(HALF, (1, 100, 200))
    lazy = lazy[lazy[:, 0, 0] < np.inf]
    assert ao.compare_logits(lazy, lazy).summary() == ao.compare_logits(HALF, HALF).summary()
