"""`backward`: which gradients it returns, in what form, and what it refuses."""

import numpy as np
import pytest
from ml_dtypes import float8_e5m2

from ascend_ops import backward, eltwise, kl_div, kl_div_with_logits, ndtri, one_hot
from tests.support.arrays import uniform

SHAPE = (7, 75)


def test_a_gradient_is_like_its_argument():
    x, target = uniform(SHAPE, ">f2").T, uniform(SHAPE[::-1], float8_e5m2)
    found = backward(kl_div, 1.0, x, target)
    assert (found["x"].dtype, found["x"].flags.f_contiguous) == (np.float16, True)
    assert found["target"].dtype == float8_e5m2
    found = backward(eltwise, 2, (1.0, np.float32(3)), coeff=[0.5, 4], wrt=["inputs", "coeff"])
    assert found == {"inputs": [1, 8], "coeff": [2, 6]}
    assert [type(each) for each in found["inputs"]] == [np.float64, np.float32]


def test_the_default_is_the_data_that_holds_floats():
    assert list(backward(kl_div, 1, [0.5], [1])) == ["x"]
    assert list(backward(kl_div, 1, [0.5], [1], wrt="target")) == ["target"]
    assert list(backward(eltwise, 1, [0.5], coeff=[1.0])) == ["inputs"]
    assert backward(one_hot, 1, [0], 2) == backward(ndtri, 1, 0.5, wrt=[]) == {}


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: backward(np.add, 1, 1, 1), TypeError, "function must be one of"),
        (lambda: backward(kl_div, 1, 0.5), TypeError, "missing 1 required"),
        (lambda: backward(ndtri, [1, 1], [0.5] * 3), ValueError, r"upstream has shape \(2,\)"),
        (lambda: backward(kl_div, [1, 1], [0.5] * 2, 1), ValueError, "upstream has shape"),
        (lambda: backward(ndtri, None, 0.5), TypeError, "upstream must be"),
        (lambda: backward(ndtri, 1j, 0.5), TypeError, "upstream has dtype complex"),
        (lambda: backward(ndtri, 1, "0.5"), TypeError, "p has dtype"),
        (lambda: backward(ndtri, 1, np.ma.ones(1)), TypeError, "p is a masked array"),
        (lambda: backward(ndtri, 1, [0.5], out=np.ones(1)), TypeError, "out must be None"),
        (lambda: backward(ndtri, 1, 0.5, wrt="x"), ValueError, "'x'.* for p"),
        (lambda: backward(ndtri, 1, 0.5, wrt=0), TypeError, "wrt must be"),
        (lambda: backward(eltwise, 1, [0.5], wrt="coeff"), ValueError, "not given"),
        (lambda: backward(kl_div_with_logits, 1, [1], [1], wrt="temperature"), ValueError, "no gr"),
    ],
)
def test_bad_arguments(call, error, message):
    with pytest.raises(error, match=message):
        call()
