"""The demo runs, agrees with SciPy and NumPy, and classifies the digits well."""

import re
import runpy
from contextlib import redirect_stdout
from io import StringIO
from pathlib import Path

import pytest

import ascend_ops

pytest.importorskip("sklearn")

DEMO = Path(__file__).parents[2] / "docs" / "examples" / "digits.py"


@pytest.fixture(scope="module")
def output():
    with redirect_stdout(StringIO()) as printed:
        runpy.run_path(str(DEMO), run_name="__main__")
    return printed.getvalue()


@pytest.mark.parametrize("operator", ["ndtri", "one_hot", "eltwise", "kl_div"])
def test_each_operator_is_within_float32_rounding_of_its_reference(output, operator):
    (distance,) = re.findall(rf"^{operator} +float32 .* is within (\S+) of", output, re.MULTILINE)
    assert float(distance) < 2e-6


def test_the_blend_is_accurate_and_nearer_the_labels_than_its_average_member(output):
    *members, blend = re.findall(r"([\d.]+)% +([\d.]+)$", output, re.MULTILINE)
    assert len(members) == 3
    assert float(blend[0]) > 95
    assert 0 < float(blend[1]) < sum(float(divergence) for _, divergence in members) / 3


def test_the_instruction_set_and_threads_are_named(output):
    runtime = ascend_ops.runtime_info()
    assert f"{runtime['isa']} kernels on {runtime['threads']} threads" in output
