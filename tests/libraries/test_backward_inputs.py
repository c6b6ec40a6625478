"""`backward` on other libraries' arrays, and PyTorch's gradients beside it."""

import numpy as np
import pytest

import ascend_ops as ao
from tests.checks import assert_same_bits

from .calls import LOG_PROBABILITIES, PROBABILITIES

torch = pytest.importorskip("torch")


@pytest.mark.parametrize("function", [ao.kl_div, ao.kl_div_with_logits])
def test_autograd_has_the_same_bits(function):
    arrays = LOG_PROBABILITIES.astype("f4"), PROBABILITIES[0].astype("f2")
    tensors = [torch.tensor(array, requires_grad=True) for array in arrays]
    by_autograd = torch.autograd.grad(function(*tensors), tensors, torch.tensor(0.375))
    on_tensors = ao.backward(function, 0.375, *tensors).values()
    on_arrays = ao.backward(function, 0.375, *arrays).values()
    for *found, expected in zip(by_autograd, on_tensors, on_arrays, strict=True):
        for tensor in found:
            assert_same_bits(tensor.numpy(), expected)


def test_coeff_has_a_gradient():
    inputs = torch.tensor(PROBABILITIES[:2], requires_grad=True)
    coeff = torch.tensor([0.5, -2], dtype=torch.float64, requires_grad=True)
    assert torch.autograd.gradcheck(lambda x, c: ao.eltwise(x, coeff=c), (inputs, coeff))
    assert torch.autograd.gradcheck(lambda x, c: ao.eltwise([*x], coeff=[3, c[1]]), (inputs, coeff))


def test_what_is_dropped_after_the_call_gets_zero():
    p = torch.tensor([0, 0.25, 1], requires_grad=True)
    ao.ndtri(p).clamp(-5, 5).sum().backward()
    assert p.grad.numpy().round(4).tolist() == np.float32([0, 3.1469, 0]).tolist()
    target = torch.tensor([0.5, 0.5], requires_grad=True)
    ao.kl_div(torch.tensor([-torch.inf, -1]), target, "none")[1].backward()
    assert target.grad[0] == 0


def test_labels_are_compared_and_dropped():
    p = pytest.importorskip("pandas").Series([0.25, 0.5], ["a", "b"])
    assert_same_bits(ao.backward(ao.ndtri, p, p)["p"], ao.backward(ao.ndtri, *[p.values] * 2)["p"])
    with pytest.raises(ValueError, match="p and upstream must have the same labels"):
        ao.backward(ao.ndtri, p[::-1], p)


def test_dask_is_refused():
    with pytest.raises(TypeError, match="p is a Dask array"):
        ao.backward(ao.ndtri, 1, pytest.importorskip("dask.array").ones(3))
