"""Bad input raises the right error, names the argument and its value, and writes nothing."""

import pickle
import re
from collections import deque

import numpy as np
import pytest
from numpy.exceptions import AxisError

from ascend_ops import EltwiseMode, Reduction, bfloat16
from tests.support.catalogue import OPERATORS, UNARY, array_arguments, call_with

FLOAT_ARGUMENTS = [
    (operator, name)
    for operator in OPERATORS
    for name, array in array_arguments(operator).items()
    if array.dtype.kind == "f"
]
LOSSES = [name for name, record in OPERATORS.items() if record.formulas]
each_operator = pytest.mark.parametrize("operator", OPERATORS)


def assert_refused(operator, error, words, **changes):
    """The error mentions the first changed argument and every word, and `out` is untouched."""
    out = np.full(np.shape(call_with(operator)), 9, np.float32)
    with pytest.raises(error) as caught:
        call_with(
            operator, **changes if {"out", "dtype"} & set(changes) else changes | {"out": out}
        )
    assert isinstance(caught.value, AxisError) == (error is AxisError)
    assert re.search(rf"\b{next(iter(changes))}\b", str(caught.value))
    assert not [word for word in words if word not in str(caught.value)], caught.value
    assert np.all(out == 9)


@pytest.mark.parametrize(("operator", "name"), [*FLOAT_ARGUMENTS, ("one_hot", "x")])
@pytest.mark.parametrize(
    "dtype", ["c8", "c16", np.longdouble, object, "U3", "S3", "V4", "M8[s]", "m8[s]"]
)
def test_unsupported_data(operator, name, dtype):
    data = np.zeros((2, 3), dtype)
    assert_refused(operator, TypeError, [str(data.dtype)], **{name: data})


@pytest.mark.parametrize(("operator", "name"), FLOAT_ARGUMENTS)
def test_bfloat16_that_lost_its_dtype_gets_a_hint(operator, name):
    assert_refused(operator, TypeError, [".view(bfloat16)"], **{name: np.zeros((2, 3), "V2")})


@pytest.mark.parametrize(
    ("operator", "name"),
    [
        (operator, name)
        for operator, record in OPERATORS.items()
        for name in [*array_arguments(operator), *["where"] * ("where" in record.parameters)]
        if operator not in UNARY
    ],
)
def test_masked_arrays(operator, name):
    assert_refused(operator, TypeError, ["mask"], **{name: np.ma.array([[1], [0]], mask=[0, 1])})


@each_operator
def test_bad_out(operator):
    shape = np.shape(call_with(operator))
    assert_refused(operator, TypeError, ["[0.0"], out=np.zeros(shape or 1).tolist())
    assert_refused(operator, TypeError, [], out=np.float32(0))
    assert_refused(operator, TypeError, ["complex64"], out=np.zeros(shape, np.complex64))
    assert_refused(
        operator, TypeError, ["float16", "float32"], out=np.zeros(shape, "f4"), dtype="f2"
    )
    assert_refused(operator, ValueError, [str(shape), str((1, *shape))], out=np.zeros((1, *shape)))
    assert_refused(operator, ValueError, ["read-only"], out=np.broadcast_to(0.0, shape))


@each_operator
@pytest.mark.parametrize("dtype", [np.complex64, np.longdouble, object, "U3"])
def test_bad_dtype(operator, dtype):
    assert_refused(operator, TypeError, [str(np.dtype(dtype))], dtype=dtype)


@pytest.mark.parametrize(
    "operator", [name for name, record in OPERATORS.items() if not record.encoding]
)
def test_a_float_result_cannot_be_an_integer(operator):
    assert_refused(operator, TypeError, ["int32", "float32"], dtype=np.int32)
    assert_refused(
        operator, TypeError, ["int32"], out=np.zeros(np.shape(call_with(operator)), "i4")
    )


@pytest.mark.parametrize("operator", ["kl_div", *LOSSES])
@pytest.mark.parametrize(
    ("changes", "error", "words"),
    [
        ({"reduction": "avg"}, ValueError, ["avg", "none", "mean", "sum"]),
        ({"reduction": "MEAN"}, ValueError, ["MEAN"]),
        ({"reduction": "sum\0"}, ValueError, []),
        ({"reduction": 4}, ValueError, ["4"]),
        ({"reduction": -1}, ValueError, ["-1"]),
        ({"reduction": 2**64 + 1}, ValueError, [str(2**64 + 1)]),
        ({"reduction": True}, TypeError, ["True"]),
        ({"reduction": np.True_}, TypeError, ["True"]),
        ({"reduction": 1.0}, TypeError, []),
        ({"reduction": None}, TypeError, ["None"]),
        ({"reduction": EltwiseMode.SUM}, TypeError, ["EltwiseMode"]),
        ({"axis": 2}, AxisError, ["2"]),
        ({"axis": -3}, AxisError, ["-3"]),
        ({"axis": 2**32}, AxisError, [str(2**32)]),
        ({"axis": 1.0}, TypeError, []),
        ({"axis": "0"}, TypeError, []),
        ({"axis": True}, TypeError, []),
        ({"where": np.full(1, 0.5)}, ValueError, ["0.5", "(0,)", "0 and 1"]),
        ({"where": [2]}, ValueError, ["value 2", "`mask != 0`", "weight"]),
        ({"where": -10_000}, ValueError, ["-10000", "`mask == 0` for an additive mask"]),
        ({"where": np.ones(1, complex)}, TypeError, ["complex128", "bool"]),
        ({"where": np.ones(5, bool)}, ValueError, ["(5,)"]),
        ({"where": np.ones((4, 2, 3), bool)}, ValueError, ["(4, 2, 3)"]),
        ({"where": np.ones((1, 1, 1), bool)}, ValueError, ["(1, 1, 1)"]),
    ],
    ids=repr,
)
def test_options_of_every_reduction(operator, changes, error, words):
    assert_refused(operator, error, words, **changes)


@pytest.mark.parametrize(
    ("changes", "error", "words"),
    [
        ({"target": np.ones(4)}, ValueError, ["(2, 3)", "(4,)"]),
        ({"axis": (0, 2)}, AxisError, ["2"]),
        ({"axis": (1, -1)}, ValueError, []),
        ({"axis": (0, 1.0)}, TypeError, []),
        ({"axis": 0, "reduction": "none"}, ValueError, ["none", "sum", "mean"]),
        ({"axis": 0, "reduction": "batchmean"}, ValueError, ["batchmean"]),
        ({"keepdims": True, "reduction": "none"}, ValueError, ["none"]),
        ({"keepdims": True, "reduction": "batchmean"}, ValueError, ["batchmean"]),
        ({"log_target": "false"}, TypeError, ["false"]),
    ],
    ids=repr,
)
def test_kl_div(changes, error, words):
    assert_refused("kl_div", error, words, **changes)


@pytest.mark.parametrize(
    ("changes", "error", "words"),
    [
        ({"reduction": "batchmean"}, ValueError, ["batchmean", "'mean'"]),
        ({"reduction": Reduction.BATCHMEAN}, ValueError, ["'mean'"]),
        ({"axis": None}, TypeError, ["None"]),
        ({"axis": (0, 1)}, TypeError, []),
        ({"where": np.ones((2, 3), bool)}, ValueError, ["(2, 3)", "(2,)"]),
        *(({"temperature": t}, ValueError, [str(t)]) for t in (0, -1.5, np.inf, np.nan)),
        *(({"temperature": t}, ValueError, [str(t), "float32"]) for t in (1e-50, 1e50)),
        ({"temperature": 10**400}, ValueError, []),
        *(
            ({"temperature": t}, TypeError, [])
            for t in ("2", None, 1j, np.complex64(2), [1.0, 2.0])
        ),
    ],
    ids=lambda value: repr(value)[:60],
)
@pytest.mark.parametrize("operator", LOSSES)
def test_options_of_every_loss(operator, changes, error, words):
    assert_refused(operator, error, words, **changes)


@pytest.mark.parametrize("operator", ["kl_div_with_logits", "js_div_with_logits"])
def test_logits_that_do_not_pair(operator):
    assert_refused(operator, ValueError, ["(2, 3)", "(4,)"], target_logits=np.ones(4))
    assert_refused(operator, AxisError, [], axis=-1, logits=1.0, target_logits=2.0)


@pytest.mark.parametrize(
    ("changes", "error", "words"),
    [
        ({"inputs": []}, ValueError, ["0", "32"]),
        ({"inputs": np.ones((0, 3))}, ValueError, ["0", "32"]),
        ({"inputs": [np.ones(3)] * 33}, ValueError, ["33", "32"]),
        ({"inputs": np.ones((33, 3))}, ValueError, ["33", "32"]),
        ({"inputs": [np.ones(3), np.ones(1)]}, ValueError, ["(3,)", "(1,)"]),
        ({"inputs": [np.ones(3), np.ones((1, 3))]}, ValueError, ["(3,)", "(1, 3)"]),
        ({"inputs": [np.ones(3), 1.0]}, ValueError, ["(3,)", "()"]),
        ({"inputs": [np.ones(3), np.ones(3, complex)]}, TypeError, ["inputs[1]", "complex128"]),
        ({"inputs": [np.ones(3), np.ma.ones(3)]}, TypeError, ["inputs[1]", "mask"]),
        ({"inputs": None}, TypeError, ["None"]),
        ({"inputs": 1.0}, TypeError, []),
        ({"broadcast": "yes"}, TypeError, ["yes"]),
        ({"inputs": [np.ones(3), np.ones(2)], "broadcast": True}, ValueError, ["(3,)", "(2,)"]),
        ({"mode": "min"}, ValueError, ["min", "product", "sum", "max"]),
        ({"mode": 3}, ValueError, ["3"]),
        ({"mode": True}, TypeError, ["True"]),
        ({"mode": Reduction.SUM}, TypeError, ["Reduction"]),
        ({"coeff": [1.0]}, ValueError, ["1", "2"]),
        ({"coeff": [1.0] * 40}, ValueError, ["40", "2"]),
        ({"coeff": [1, 1], "mode": "max"}, ValueError, ["max", "sum"]),
        ({"coeff": [1, 1], "mode": "product"}, ValueError, ["product", "sum"]),
        ({"coeff": [1, 1j]}, TypeError, []),
        ({"coeff": np.ones(2, np.complex64)}, TypeError, []),
        ({"coeff": ["1", "2"]}, TypeError, []),
        ({"coeff": np.ma.array([1, 2], mask=[0, 1])}, TypeError, ["mask"]),
    ],
    ids=lambda value: repr(value)[:60],
)
def test_eltwise(changes, error, words):
    assert_refused("eltwise", error, words, **changes)


@pytest.mark.parametrize(
    ("changes", "error", "words"),
    [
        ({"x": [0.0, 1.5]}, ValueError, ["1.5", "(1,)", "whole"]),
        ({"x": np.array([np.nan, 0], bfloat16)}, ValueError, ["nan", "(0,)"]),
        ({"x": [0, -np.inf]}, ValueError, ["-inf", "(1,)"]),
        ({"depth": -1}, ValueError, ["-1"]),
        ({"depth": 3.0}, TypeError, []),
        ({"depth": np.array([3.0])}, TypeError, []),
        ({"depth": np.array([3, 3])}, ValueError, []),
        ({"depth": np.ma.array([3], mask=True)}, TypeError, ["mask"]),
        ({"axis": 2}, AxisError, ["2"]),
        ({"axis": -3}, AxisError, ["-3"]),
        ({"axis": None}, TypeError, ["None"]),
        ({"on_value": np.ones(2)}, ValueError, []),
        ({"off_value": np.ones(0)}, ValueError, []),
        ({"on_value": 1j}, TypeError, []),
        ({"off_value": "0"}, TypeError, []),
        ({"on_value": np.ma.array([3], mask=True)}, TypeError, ["mask"]),
        ({"on_value": 1e39}, ValueError, ["1e+39", "float32"]),
        ({"on_value": 10**400}, ValueError, []),
        ({"on_value": 65520, "dtype": np.float16}, ValueError, ["65520", "float16"]),
        ({"off_value": -3.4e38, "dtype": bfloat16}, ValueError, ["bfloat16"]),
        ({"on_value": 300, "dtype": np.uint8}, ValueError, ["300", "uint8"]),
        ({"off_value": np.int8(-1), "dtype": np.uint64}, ValueError, ["-1", "uint64"]),
        ({"on_value": 0.5, "dtype": np.int32}, ValueError, ["0.5", "int32"]),
        ({"on_value": np.nan, "dtype": np.int32}, ValueError, ["nan", "int32"]),
        ({"on_value": np.inf, "dtype": np.int64}, ValueError, ["inf", "int64"]),
        ({"on_value": 2, "dtype": bool}, ValueError, ["2", "bool"]),
        ({"out_of_range": "clip"}, ValueError, ["clip", "off", "raise", "wrap"]),
        ({"out_of_range": None}, TypeError, ["None"]),
        ({"ignore_index": 1.0}, TypeError, []),
    ],
    ids=lambda value: repr(value)[:60],
)
def test_one_hot(changes, error, words):
    assert_refused("one_hot", error, words, **changes)


@pytest.mark.parametrize("nest", [lambda m: [m], lambda m: ([m],), lambda m: [deque([m])]])
def test_a_mask_is_not_lost_inside_a_sequence(nest):
    assert_refused("ndtri", TypeError, ["mask"], p=nest(np.ma.array([0.5, 0.25], mask=[0, 1])))


@pytest.mark.parametrize("temperature", [None, "2", True, [2.0], 1j])
def test_temperature_is_one_real_number(temperature):
    assert_refused("kl_div_with_logits", TypeError, ["one real number"], temperature=temperature)


def test_rows_are_not_offered_batchmean():
    with pytest.raises(ValueError, match="must be 'none', 'mean', 'sum', 0 to 2 or"):
        call_with("kl_div_with_logits", reduction="Mean")


def test_an_error_about_one_element_says_which_in_attributes_too():
    with pytest.raises(ValueError, match=r"position \(1,\)") as caught:
        call_with("cross_entropy_with_logits", labels=[0, 3])
    error = pickle.loads(pickle.dumps(caught.value))
    assert (error.argument, error.position) == ("labels", (1,))
    assert str(error).endswith(f"; {error.allowed}")
