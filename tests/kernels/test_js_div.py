"""What is particular to Jensen-Shannon."""

import numpy as np
import pytest
from scipy.spatial.distance import jensenshannon
from scipy.special import softmax

from ascend_ops import backward, js_div_with_logits, kl_div_with_logits
from tests.support.arrays import each_float, each_working, normal
from tests.support.checks import assert_same_bits

MODEL, TARGET = normal((2, 7, 300), scale=3)


def test_it_is_the_square_of_scipys_distance():
    expected = jensenshannon(softmax(MODEL, -1), softmax(TARGET, -1), axis=-1) ** 2
    np.testing.assert_allclose(js_div_with_logits(MODEL, TARGET, "none"), expected, rtol=1e-13)


@pytest.mark.parametrize(("beta", "order"), [(0, 1), (1, -1)])
@pytest.mark.parametrize("axis", [0, 1])
def test_the_ends_are_the_two_kls(beta, order, axis):
    pair = [MODEL.astype(np.float32), TARGET.astype(np.float16)]
    expected = kl_div_with_logits(*pair[::order], "none", axis=axis)
    assert_same_bits(js_div_with_logits(*pair, "none", beta=beta, axis=axis), expected)
    gradients = [*backward(kl_div_with_logits, 1, *pair[::order], axis=axis).values()][::order]
    for name, gradient in zip(["logits", "target_logits"], gradients, strict=True):
        found = backward(js_div_with_logits, 1, *pair, beta=beta, axis=axis, wrt=name)
        assert_same_bits(found[name], gradient)


@pytest.mark.usefixtures("isa")
@each_float
@pytest.mark.parametrize("beta", [5e-324, 0.1, 0.5, 1 - 2**-53])
def test_equal_rows_give_exactly_0(beta, dtype):
    logits = np.where(TARGET > 4, -np.inf, MODEL).astype(dtype)
    result = js_div_with_logits(logits, logits, "none", beta=beta, temperature=0.7)
    assert_same_bits(result, np.zeros(7, result.dtype))


@each_working
@pytest.mark.parametrize("beta", [1e-300, 1e-20, 0.2, 0.5, 1 - 2**-53])
def test_rows_with_no_class_in_common_give_the_entropy_of_beta(beta, dtype):
    largest = np.finfo(dtype).max
    model = np.array([[0, -np.inf], [largest, -largest], [1e9, 0]], dtype)
    result = js_div_with_logits(model, model[:, ::-1], "none", beta=beta)
    expected = -beta * np.log(beta) - (1 - beta) * np.log1p(-beta)
    np.testing.assert_allclose(result, expected, rtol=1e-6, atol=1e-28)
    for gradient in backward(js_div_with_logits, 1, model, model[:, ::-1], beta=beta).values():
        assert np.abs(gradient).max() < 1e-6


def test_a_broadcast_target_gets_the_sum_of_its_gradients():
    full = backward(js_div_with_logits, 1, MODEL, np.tile(TARGET[0], (7, 1)))["target_logits"]
    found = backward(js_div_with_logits, 1, MODEL, TARGET[0])["target_logits"]
    np.testing.assert_allclose(found, full.sum(0), atol=1e-17)


@pytest.mark.parametrize("beta", [-0.1, 1.01, np.nan])
def test_a_bad_beta(beta):
    with pytest.raises(ValueError, match=f"beta must be from 0 to 1, not {beta}"):
        js_div_with_logits(MODEL, TARGET, beta=beta)
