"""The headers under csrc/math: their coefficients' origin, and their logarithm and exponential."""

import filecmp
import subprocess
import sys

import numpy as np

from ascend_ops.testing import assert_within_ulp
from tests.accuracy import harness, results
from tests.support.arrays import from_bits

MATH = harness.SOURCES / "math"


def test_the_fitting_script_reproduces_the_coefficients():
    printed = subprocess.check_output([sys.executable, MATH / "fit_coefficients.py"], text=True)
    assert printed == (MATH / "coefficients.h").read_text()


def test_the_fitting_script_reproduces_the_tables(tmp_path):
    subprocess.check_call([sys.executable, MATH / "fit_normal_tables.py", tmp_path])
    names = ["normal_tables.c", "normal_tables.h"]
    assert filecmp.cmpfiles(tmp_path, MATH, names, shallow=False) == (names, [], [])


def strided_and_worst(*sweeps):
    worst = np.float32([results.load()[name][results.OURS]["inputs"]["x"] for name in sweeps])
    return np.append(from_bits(np.arange(1, 0x7F800000, 4093), np.float32), worst)


def test_log():
    x = strided_and_worst("log")
    assert_within_ulp(harness.log(x), np.log(x, dtype=float), harness.LOG_MAX_ULP)


def test_exp():
    x = strided_and_worst("exp-negative", "exp-positive")
    x = np.concatenate([x, -x])
    with np.errstate(over="ignore"):
        assert_within_ulp(harness.exp(x), np.exp(x, dtype=float), harness.EXP_MAX_ULP)
