"""float8 data, float masks and indices, and broadcasting in eltwise, from each library."""

import ml_dtypes
import numpy as np
import pytest

import ascend_ops as ao
from tests.support.checks import assert_identical
from tests.support.memory import bytes_allocated_with_pytorch

from .samples import INDICES, LOG_PROBABILITIES, MASK, PROBABILITIES
from .tensors import tensor

for_each_float8 = pytest.mark.parametrize("float8", ["float8_e4m3fn", "float8_e5m2"])
for_each_mask_dtype = pytest.mark.parametrize("dtype", [ao.bfloat16, np.float16, np.float32])
for_each_mode = pytest.mark.parametrize("mode", ["product", "sum", "max"])
for_each_operator = pytest.mark.parametrize(
    "operator",
    [
        lambda x, p: ao.kl_div(x, p, "none"),
        lambda x, p: ao.kl_div(x, p, "sum"),
        lambda x, p: ao.kl_div_with_logits(x, p, "none"),
        lambda x, p: ao.eltwise([x, p], "product"),
        lambda x, p: ao.eltwise([x, p], "max"),
        lambda x, p: ao.eltwise([x, p], coeff=[0.5, 3]),
        lambda x, p: ao.ndtri(p),
    ],
)
for_each_masked_mean = pytest.mark.parametrize(
    ("operator", "mask"), [(ao.kl_div, MASK), (ao.kl_div_with_logits, MASK[:, 0])]
)


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


def in_blocks(array):
    return pytest.importorskip("dask.array").from_array(array, chunks=4)


def frame(array):
    pd = pytest.importorskip("pandas")
    return pd.DataFrame(array) if array.ndim == 2 else pd.Series(array)


def jax_array(array):
    return pytest.importorskip("jax.numpy").asarray(array)


WRAPPERS = {"torch": tensor, "dask": in_blocks, "pandas": frame, "jax": jax_array}


def for_libraries(*names):
    return pytest.mark.parametrize("wrap", [WRAPPERS[name] for name in names], ids=names)


def data(dtype):
    return LOG_PROBABILITIES.astype(dtype), PROBABILITIES.astype(dtype)


def float_mask(mask, dtype):
    return np.where(mask, 1.0, -0.0).astype(dtype)  # A zero whose bits are not all zero.


def assert_close(actual, expected):
    """Dask adds up its blocks in its own order."""
    np.testing.assert_allclose(np.asarray(actual), expected, rtol=1e-6, strict=True)


@for_libraries("torch", "dask", "jax")
@for_each_float8
@for_each_operator
def test_float8_counts_as_float32(wrap, float8, operator):
    narrow = data(getattr(ml_dtypes, float8))
    expected = operator(*(array.astype(np.float32) for array in narrow))
    assert_close(operator(*map(wrap, narrow)), expected)


@for_each_float8
def test_torch_float8_is_not_copied(torch, float8):
    p = torch.full((1024, 4096), 0.5).to(getattr(torch, float8)).T
    ao.kl_div(p[:1], p[:1])
    assert bytes_allocated_with_pytorch(lambda: ao.kl_div(p, p)) < p.nbytes / 8


@for_each_float8
def test_torch_float8_is_no_result_dtype(torch, float8):
    p, dtype = torch.ones(2), getattr(torch, float8)
    for call in (
        lambda **options: ao.ndtri(p, **options),
        lambda **options: ao.one_hot(0, 2, **options),
    ):
        with pytest.raises(TypeError, match=f"dtype.*{float8}"):
            call(dtype=dtype)
        with pytest.raises(TypeError, match=f"out.*{float8}"):
            call(out=p.to(dtype))


@for_each_float8
@for_each_operator
def test_torch_float8_gradients_are_those_of_float32_rounded(torch, float8, operator):
    narrow = [tensor(array).requires_grad_() for array in data(getattr(ml_dtypes, float8))]
    wide = [values.detach().float().requires_grad_() for values in narrow]
    actual, expected = (
        torch.autograd.grad(operator(*inputs).sum(), inputs[1])[0] for inputs in (narrow, wide)
    )
    assert actual.dtype == getattr(torch, float8)
    assert_identical(actual.float().numpy(), expected.to(actual.dtype).float().numpy())


@for_libraries("torch", "dask", "pandas", "jax")
def test_whole_floats_are_indices(wrap):
    actual = ao.one_hot(wrap(INDICES.astype(np.float32)), 4)
    assert_identical(np.asarray(actual), ao.one_hot(INDICES, 4))
    with pytest.raises(ValueError, match=r"0\.5"):
        np.asarray(ao.one_hot(wrap(np.float32([1, 0.5])), 4))


@for_libraries("torch", "dask", "pandas", "jax")
@for_each_masked_mean
def test_floats_are_masks(wrap, operator, mask):
    x, p = data(np.float32)
    actual = operator(wrap(x), wrap(p), where=wrap(float_mask(mask, np.float32)))
    assert_close(actual, operator(x, p, where=mask))


@for_each_mask_dtype
@for_each_masked_mean
def test_a_numpy_float_mask_beside_dask_arrays(dtype, operator, mask):
    x, p = data(np.float32)
    actual = operator(in_blocks(x), in_blocks(p), where=float_mask(mask, dtype))
    assert_close(actual, operator(x, p, where=mask))


@for_each_mask_dtype
@for_each_masked_mean
def test_torch_gradients_under_a_float_mask(torch, dtype, operator, mask):
    inputs = [tensor(array).requires_grad_() for array in data(np.float32)]
    actual, expected = (
        torch.autograd.grad(operator(*inputs, where=where), inputs)
        for where in (tensor(float_mask(mask, dtype)), mask)
    )
    torch.testing.assert_close(actual, expected, rtol=0, atol=0)


def test_torch_masks_and_indices_get_no_gradient(torch):
    ones = torch.ones(2, requires_grad=True)
    with pytest.raises(RuntimeError, match="where requires gradients, but kl_div only selects"):
        ao.kl_div(ones, ones, where=ones)
    with pytest.raises(RuntimeError, match="x requires gradients, but one_hot only selects"):
        ao.one_hot(ones, 2)


@for_libraries("torch", "dask", "pandas", "jax")
@for_each_mode
def test_eltwise_broadcasts_on_request(wrap, mode):
    x, p = data(np.float32)
    actual = ao.eltwise([wrap(p[0]), wrap(x), p[:, :1], 0.5], mode, broadcast=True)
    expected = ao.eltwise(np.broadcast_arrays(p[0], x, p[:, :1], np.float32(0.5)), mode)
    assert_identical(np.asarray(actual), expected)
    with pytest.raises(ValueError, match="shape"):
        ao.eltwise([wrap(p[0]), wrap(x)], mode)


@pytest.mark.parametrize(
    ("mode", "coeff"), [("product", None), ("sum", None), ("sum", [2, -1, 3]), ("max", None)]
)
def test_torch_gradients_of_broadcast_inputs(torch, mode, coeff):
    arrays = PROBABILITIES[0], PROBABILITIES[1:, :1], np.array(0.2)
    assert torch.autograd.gradcheck(
        lambda *inputs: ao.eltwise(inputs, mode, coeff, broadcast=True),
        [tensor(array).requires_grad_() for array in arrays],
    )
