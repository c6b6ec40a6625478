"""The plugin, loaded and called as CANN's test kit does."""

import ast
import importlib.util
import sys
from pathlib import Path

import numpy as np
import pytest
import scipy.special

from ascend_ops.testing import assert_within_ulp, ttk_plugin
from tests.support.arrays import HALVES, kl_inputs, normal, uniform
from tests.support.processes import output_of

each_dtype = pytest.mark.parametrize("dtype", [*HALVES, np.float32])


def classes_by_operator():
    """The kit reads the table before it runs the file, and takes only a top-level dict of text."""
    (table,) = (
        node.value
        for node in ast.parse(Path(ttk_plugin.__file__).read_text("utf-8")).body
        if ast.unparse(node).startswith("__spec__ = {")
    )
    return ast.literal_eval(table)


def load():
    origin = importlib.util.spec_from_file_location("plugin", ttk_plugin.__file__)
    module = importlib.util.module_from_spec(origin)
    origin.loader.exec_module(module)
    return module


def golden(op_name, dtype, *inputs, **attributes):
    spec = getattr(load(), classes_by_operator()[op_name])
    context = {"testcase_name": "a", "output_dtypes": (np.dtype(dtype).name,), "input_formats": ()}
    (result,) = spec.golden(*inputs, **attributes, **context)
    assert (result.dtype, result.flags.writeable) == (dtype, True)
    return result


@each_dtype
def test_kl_div_v2(dtype):
    x, p = kl_inputs((3, 7), dtype)
    terms = scipy.special.rel_entr(p.astype(float), np.exp(x.astype(float)))
    assert_within_ulp(golden("kl_div_v2", dtype, x, p), [terms.mean()], 0.5001)
    assert_within_ulp(golden("kl_div_v2", dtype, x, p, reduction="none"), terms, 0.5001)


@each_dtype
@pytest.mark.parametrize(("reduction", "divisor"), [("none", 1), ("mean", 6), ("batchmean", 2)])
@pytest.mark.parametrize("log_target", [False, True])
def test_kl_div_loss_grad_broadcasts_all_three(dtype, reduction, divisor, log_target):
    grad, x, target = normal((4, 1, 1), dtype), normal((2, 3), dtype), normal(3, dtype, seed=1)
    p = np.exp(target.astype(float)) if log_target else target.astype(float)
    expected = np.broadcast_to(-grad.astype(float) * p / divisor, (4, 2, 3))
    options = {"reduction": reduction, "log_target": log_target}
    found = golden("kl_div_loss_grad", dtype, grad, x, target, **options)
    assert_within_ulp(found, expected, 0.5001)


@each_dtype
def test_ndtri_and_eltwise(dtype):
    p = uniform(50, dtype)
    wide = p.astype(float)
    assert_within_ulp(golden("ndtri", dtype, p), scipy.special.ndtri(wide), 0.5001)
    assert_within_ulp(golden("eltwise", dtype, [p, p], coeff=[0.5, 3], N=2), 3.5 * wide, 0.5)
    assert_within_ulp(golden("eltwise", dtype, [p, p], mode=0, coeff=[2, 2]), wide**2, 0.5)


def test_a_lone_input_of_eltwise_is_no_list_of_rows():
    x = np.float32([[1, 2], [3, 4]])
    assert golden("eltwise", np.float32, x, impl_mode="high_precision").tolist() == x.tolist()


def test_one_hot():
    inputs = np.int32([1, 5]), np.int32([3]), np.int8([7]), np.int8([-1])
    assert golden("one_hot", np.int8, *inputs, axis=0).tolist() == [[-1, -1], [7, -1], [-1, -1]]


def test_the_table_can_be_read_when_the_file_cannot_run(monkeypatch):
    """That is when the kit logs the error, and does not just report that there is no golden."""
    monkeypatch.setitem(sys.modules, "ascend_ops", None)
    with pytest.raises(ImportError, match="ascend_ops"):
        load()
    assert "one_hot" in classes_by_operator()


def test_an_ordinary_import_keeps_pythons_own_spec():
    assert importlib.util.find_spec(ttk_plugin.__name__).origin == ttk_plugin.__file__


def test_it_needs_no_framework():
    code = """
import sys, ascend_ops.testing.ttk_plugin
print({"torch", "tensorflow", "scipy"} & sys.modules.keys())"""
    assert output_of(code) == "set()"
