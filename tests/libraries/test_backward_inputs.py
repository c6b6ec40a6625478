"""`backward` on other libraries' arrays, and PyTorch's gradients beside it."""

import numpy as np
import pytest

import ascend_ops as ao
from tests.support.checks import assert_same_bits

from .samples import LOG_PROBABILITIES, PROBABILITIES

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


@pytest.mark.parametrize("reduction", ["none", "mean"])
@pytest.mark.parametrize("dtype", ["f2", "f4", "f8"])
@pytest.mark.parametrize(
    "lay_out",
    [
        lambda rows: rows,
        lambda rows: rows[:, ::2, :300],
        lambda rows: rows[:, :, ::2],
        lambda rows: rows.transpose(1, 0, 2),
        np.asfortranarray,
    ],
)
@pytest.mark.parametrize("classes", [301, 40_000])
def test_long_rows_have_the_same_bits_when_autograd_keeps_their_sums(
    classes, lay_out, dtype, reduction
):
    random = np.random.default_rng(0)
    logits = random.normal(0, 3, (2, 6, classes)).astype(dtype)
    target = (logits + random.normal(0, [[[1e-2]], [[2]]], logits.shape)).astype(dtype)
    logits[0, 0, 1], logits[1, 0, 1], target[1, 2, :9] = np.nan, -np.inf, -np.inf
    arrays = lay_out(logits), lay_out(target)
    rows = arrays[0].shape[:2]
    options = {"reduction": reduction, "temperature": 2, "where": random.random(rows) < 0.8}
    result = ao.kl_div_with_logits(*arrays, **options)
    upstream = np.resize([0.5, 0, -3], result.shape).astype(result.dtype)

    leaves = [torch.from_numpy(array).requires_grad_() for array in arrays]
    found = ao.kl_div_with_logits(*leaves, **options)
    found.backward(torch.from_numpy(upstream))
    expected = ao.backward(ao.kl_div_with_logits, upstream, *arrays, **options).values()
    for leaf, gradient in zip(leaves, expected, strict=True):
        assert_same_bits(leaf.grad.numpy(), gradient)


def test_the_gradients_of_a_plain_sum_share_no_memory():
    upstream = np.array([1.5, -0.0, np.inf])
    first, second = ao.backward(ao.eltwise, upstream, [np.ones(3), np.ones(3)])["inputs"]
    assert_same_bits(first, upstream)
    assert not any(map(np.shares_memory, [first, first, second], [second, upstream, upstream]))

    a, b = (torch.ones(3, requires_grad=True) for _ in range(2))
    ones = torch.ones(3)
    for _ in range(2):
        (ao.eltwise([a, b, a]) * 1).backward(ones)
        ao.eltwise([a, b]).backward(ones)
    assert [a.grad.tolist(), b.grad.tolist(), ones.tolist()] == [[6] * 3, [4] * 3, [1] * 3]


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


@pytest.mark.parametrize(
    ("function", "options", "kept"),
    [
        (ao.kl_div, {"reduction": "sum", "axis": 1}, 0),
        (ao.kl_div, {"reduction": "sum", "axis": 0}, 1),
        (ao.kl_div_with_logits, {"reduction": "none", "axis": 0}, 1),
    ],
)
def test_upstream_lines_up_with_the_axis_that_a_sum_keeps(function, options, kept):
    pd = pytest.importorskip("pandas")
    p = pd.DataFrame(np.full((2, 2), 0.5), ["a", "b"], ["c", "d"])
    upstream = pd.Series([1.0, 2.0], p.axes[kept])
    ao.backward(function, upstream, p, p, **options)
    with pytest.raises(ValueError, match="and upstream must have the same labels"):
        ao.backward(function, upstream[::-1], p, p, **options)


def test_upstream_lines_up_with_the_indices_of_one_hot():
    pd = pytest.importorskip("pandas")
    x, upstream = pd.Series([0, 1], ["a", "b"]), pd.DataFrame([[1.0, 2], [3, 4]], ["a", "b"])
    assert ao.backward(ao.one_hot, upstream, x, 2, 1.0)["on_value"] == 5
    with pytest.raises(ValueError, match="x and upstream must have the same labels"):
        ao.backward(ao.one_hot, upstream[::-1], x, 2, 1.0)


def test_dask_is_refused():
    with pytest.raises(TypeError, match="p is a Dask array"):
        ao.backward(ao.ndtri, 1, pytest.importorskip("dask.array").ones(3))
