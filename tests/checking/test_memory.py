"""Checking takes a few pieces of memory, however large the arrays."""

import numpy as np
import pytest

import ascend_ops as ao
from ascend_ops.testing import assert_within_ulp, check, ulp_error
from tests.support.memory import MIB, growth_during
from tests.support.processes import isolated, linux_only

pytestmark = [linux_only, pytest.mark.memory]


@isolated
def test_arrays():
    half, one = (np.broadcast_to(np.float32(value), 2**23) for value in (0.5, 1))
    assert growth_during(assert_within_ulp, half, half, 0, atol=one)[0] < 16 * MIB
    assert growth_during(ulp_error, half, one)[0] < 8 * half.size + 16 * MIB
    half, one = half[: 2**21], one[: 2**21]
    for arguments in [(ao.kl_div, one, one, half, "none"), (ao.kl_div, one[0], one, half)]:
        growth, report = growth_during(check, *arguments)
        assert report.failures == report.size
        assert growth < 24 * MIB
    rows = half.reshape(-1, 2**15)
    growth, report = growth_during(check, ao.backward, rows, ao.entropy_with_logits, 1, rows)
    assert report.failures == report.size
    assert growth < 24 * MIB
