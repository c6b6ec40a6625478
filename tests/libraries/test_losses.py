"""The functions of logits beside PyTorch's own, and `compare_logits` on other libraries' arrays."""

import functools

import numpy as np
import pytest

import ascend_ops as ao
from tests.support.arrays import coin_flips, normal
from tests.support.checks import assert_same_bits
from tests.support.losses import each_loss, top_k

torch = pytest.importorskip("torch")
torch_formulas = pytest.importorskip("tests.libraries.torch_formulas")
da = pytest.importorskip("dask.array")

TEACHER = normal((6, 4, 300), scale=2)
LOGITS = TEACHER + normal(TEACHER.shape, seed=1, scale=0.5)
KEEP = coin_flips((6, 4))
LABELS = np.where(coin_flips((6, 4), seed=1), TEACHER.argmax(-1), -100)


def assert_same_function(ours, theirs, *arrays):
    tensors = [torch.tensor(each, requires_grad=each.dtype.kind == "f") for each in arrays]
    leaves = [tensor for tensor in tensors if tensor.requires_grad]
    results = [function(*tensors) for function in (ours, theirs)]
    upstream = torch.tensor(normal(results[0].shape))
    torch.testing.assert_close(*results, rtol=1e-10, atol=0)
    gradients = [torch.autograd.grad(result, leaves, upstream) for result in results]
    torch.testing.assert_close(*gradients, rtol=0, atol=1e-12)


@pytest.mark.parametrize("reduction", ["none", "mean", "sum"])
@pytest.mark.parametrize("label_smoothing", [0, 0.2, 1])
def test_cross_entropy_is_pytorchs(label_smoothing, reduction):
    options = {"reduction": reduction, "label_smoothing": label_smoothing}
    assert_same_function(
        functools.partial(ao.cross_entropy_with_logits, axis=1, **options),
        functools.partial(torch.nn.functional.cross_entropy, **options),
        LOGITS.transpose(0, 2, 1),
        LABELS,
    )


@pytest.mark.parametrize("beta", [0, 0.1, 0.5, 0.9, 1])
def test_jensen_shannon_is_trls(beta):
    ours = functools.partial(ao.js_div_with_logits, reduction="none", beta=beta, temperature=2)
    theirs = functools.partial(torch_formulas.js_div, beta=beta, temperature=2)
    assert_same_function(ours, theirs, LOGITS, TEACHER)


@pytest.mark.parametrize("tail", ["bucket", "zero", "renormalize"])
def test_sparse_kl_is_the_written_out_loss(tail):
    ours = functools.partial(
        ao.sparse_kl_div_with_logits, reduction="none", tail=tail, temperature=2
    )
    theirs = functools.partial(torch_formulas.sparse_kl_div, tail=tail, temperature=2)
    assert_same_function(ours, theirs, LOGITS, *top_k(TEACHER, 8))


@each_loss()
def test_autograd_has_the_bits_of_backward(loss):
    arrays = [LOGITS.astype(np.float32), *loss.targets(TEACHER.astype(np.float32))]
    tensors = [torch.tensor(each, requires_grad=each.dtype.kind == "f") for each in arrays]
    loss.function(*tensors, where=torch.tensor(KEEP), **loss.options).backward()
    expected = ao.backward(loss.function, 1, *arrays, where=KEEP, **loss.options)
    found = [tensor.grad.numpy() for tensor in tensors if tensor.requires_grad]
    for pair in zip(found, expected.values(), strict=True):
        assert_same_bits(*pair)


@pytest.mark.parametrize(
    "wrap",
    [
        lambda array: torch.tensor(array, requires_grad=array.dtype.kind == "f"),
        lambda array: da.from_array(array, (4, 3, 100)[: array.ndim]),
    ],
    ids=["tensors", "dask"],
)
def test_compare_logits_gives_numpy_arrays(wrap):
    found = ao.compare_logits(wrap(LOGITS), wrap(TEACHER), wrap(LABELS), where=wrap(KEEP))
    for name, expected in vars(ao.compare_logits(LOGITS, TEACHER, LABELS, where=KEEP)).items():
        assert type(getattr(found, name)) is type(expected)
        np.testing.assert_array_equal(getattr(found, name), expected)
