"""Checking takes a few pieces of memory, however large the arrays and files."""

import os
import tempfile
from pathlib import Path

import numpy as np
import pytest

import ascend_ops as ao
from ascend_ops.testing import assert_within_ulp, check, ulp_error
from tests.processes import isolated, linux_only, memory_in_use

from . import commands

pytestmark = [linux_only, pytest.mark.uninstrumented]
MIB = 2**20


def growth_during(function, *args, **kwargs):
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    before = memory_in_use("VmHWM")
    result = function(*args, **kwargs)
    return memory_in_use("VmHWM") - before, result


@isolated
def test_arrays():
    half, one = (np.broadcast_to(np.float32(value), 2**23) for value in (0.5, 1))
    assert growth_during(assert_within_ulp, half, half, 0, atol=one)[0] < 16 * MIB
    assert growth_during(ulp_error, half, one)[0] < 8 * half.size + 16 * MIB
    for arguments in [(ao.kl_div, one, one, half, "none"), (ao.kl_div, one[0], one, half)]:
        growth, report = growth_during(check, *arguments)
        assert report.failures == report.size
        assert growth < 32 * MIB


@isolated
def test_files():
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        shape = f"(({2**24},),)"
        cells = {"input_shapes": shape, "output_shapes": shape, "input_dtypes": "float64"}
        cases = commands.save_one("quantiles", **cells)
        for command in (commands.golden, commands.check):
            growth, status = growth_during(command, cases=cases)
            assert (status, growth < 80 * MIB) == (0, True)
            commands.copy_goldens_to_outputs()
