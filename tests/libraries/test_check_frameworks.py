"""PyTorch's and JAX's float32 results pass `check`, and so do PyTorch's gradients."""

import functools

import numpy as np
import pytest

import ascend_ops as ao
from ascend_ops.testing import check
from tests.support.arrays import special_values

torch = pytest.importorskip("torch")
torch_formulas = pytest.importorskip("tests.libraries.torch_formulas")
F = torch.nn.functional

DTYPES = ["bfloat16", "float16", "float32", "float64"]
each_dtype = pytest.mark.parametrize("dtype", DTYPES)


# Every dtype is computed in float32 or float64, so long rows are tried in those two.
SIZES = [("float16", (37, 101)), ("bfloat16", (37, 101)), ("float32", (37, 101))]
SIZES += [("float32", (1, 50_257)), ("float64", (2, 20_000)), ("float32", (1, 2))]


def each_size(sizes=SIZES):
    return pytest.mark.parametrize(("dtype", "shape"), sizes, ids=str)


@pytest.fixture(autouse=True)
def _seed():
    torch.manual_seed(0)


def assert_passes(function, kernel, tensors, *args, classes=None, **kwargs):
    """Run the kernel in float32 at least, and check its result and each gradient.

    Any `classes` are the function's second argument.
    """
    dtype = tensors[0].dtype
    wide = torch.promote_types(dtype, torch.float32)
    leaves = [tensor.to(wide).clone().requires_grad_() for tensor in tensors]
    result = kernel(*leaves)
    upstream = torch.randn(result.shape).to(dtype) * (torch.rand(result.shape) < 0.9)
    gradients = [g.to(dtype) for g in torch.autograd.grad(result, leaves, upstream.to(wide))]
    is_list = function is ao.eltwise
    data = [tensors] if is_list else [tensors[0], *[classes] * (classes is not None), *tensors[1:]]
    check(function, result.to(dtype), *data, *args, **kwargs).assert_passed()
    arguments = function, upstream, *data, *args
    names = ao.backward(*arguments, **kwargs)
    for wrt, gradient in zip(names, [gradients] if is_list else gradients, strict=True):
        check(ao.backward, gradient, *arguments, wrt=wrt, **kwargs).assert_passed()


def logits(shape, dtype, noise):
    target = 3 * torch.randn(shape)
    return [
        each.to(getattr(torch, dtype)) for each in (target + noise * torch.randn(shape), target)
    ]


@each_size()
@pytest.mark.parametrize("log_target", [False, True])
@pytest.mark.parametrize("reduction", ["none", "sum", "batchmean"])
def test_kl_div(reduction, log_target, dtype, shape):
    x, target = (each.log_softmax(-1) for each in logits(shape, dtype, 0.1))
    kernel = functools.partial(F.kl_div, reduction=reduction, log_target=log_target)
    tensors = [x, target if log_target else target.exp()]
    assert_passes(ao.kl_div, kernel, tensors, reduction, log_target)


def torch_kl_rows(logits, target_logits, temperature):
    x, target = ((each / temperature).log_softmax(-1) for each in (logits, target_logits))
    return F.kl_div(x, target, reduction="none", log_target=True).sum(-1)


@each_size()
@pytest.mark.parametrize(("noise", "temperature"), [(1e-3, 1), (3, 0.3)])
def test_kl_div_with_logits(noise, temperature, dtype, shape):
    kernel = functools.partial(torch_kl_rows, temperature=temperature)
    tensors = logits(shape, dtype, noise)
    assert_passes(ao.kl_div_with_logits, kernel, tensors, "none", temperature=temperature)


@each_size()
@pytest.mark.parametrize(("smoothing", "reduction"), [(0, "none"), (0.1, "mean")])
def test_cross_entropy(smoothing, reduction, dtype, shape):
    x, teacher = logits(shape, dtype, 1)
    labels = teacher.argmax(-1)
    labels[1::3] = -100
    options = {"label_smoothing": smoothing, "reduction": reduction}
    kernel = functools.partial(F.cross_entropy, target=labels, **options)
    assert_passes(ao.cross_entropy_with_logits, kernel, [x], classes=labels, **options)


@each_size()
def test_entropy(dtype, shape):
    def kernel(x):
        return torch.distributions.Categorical(logits=x / 0.7).entropy()

    x = logits(shape, dtype, 1)[:1]
    assert_passes(ao.entropy_with_logits, kernel, x, "none", temperature=0.7)


@each_size()
@pytest.mark.parametrize(("beta", "noise"), [(0, 3), (0.1, 3), (0.5, 1e-3), (1, 1e-3)])
def test_js_div(noise, beta, dtype, shape):
    kernel = functools.partial(torch_formulas.js_div, beta=beta)
    assert_passes(ao.js_div_with_logits, kernel, logits(shape, dtype, noise), "none", beta=beta)


@each_size(SIZES[:-1])
@pytest.mark.parametrize("tail", ["bucket", "zero", "renormalize"])
@pytest.mark.parametrize("temperature", [1, 2])
def test_sparse_kl_div(temperature, tail, dtype, shape):
    x, teacher = logits(shape, dtype, 0.3)
    log_probs, indices = teacher.log_softmax(-1).topk(4)
    options = {"tail": tail, "temperature": temperature}

    def kernel(x, log_probs):
        return torch_formulas.sparse_kl_div(x, indices, log_probs, **options)

    function, tensors = ao.sparse_kl_div_with_logits, [x, log_probs]
    assert_passes(function, kernel, tensors, "none", classes=indices, **options)
    result = kernel(x.double(), log_probs.double()).float()
    assert not check(function, result * 1.1, x, indices, log_probs, "none", **options)


def test_pytorchs_nan_for_a_masked_teacher_fails():
    x, target = logits((5, 9), "float32", 1)
    target[:2, :3] = -torch.inf
    report = check(ao.kl_div_with_logits, torch_kl_rows(x, target, 1), x, target, "none")
    assert (report.failures, report.excused) == (2, 0)


@pytest.mark.parametrize("exponent", [1, 1.3, 1.6, 2])
def test_cross_entropy_of_a_real_vocabulary(exponent):
    """Each running total drops the many terms that are below half its ULP."""
    ranks = torch.stack([torch.arange(128_256), torch.randperm(128_256)]) + 1
    x = 15 - exponent * ranks.log()
    labels = x.argmax(-1)
    kernel = functools.partial(F.cross_entropy, target=labels, reduction="none")
    assert_passes(ao.cross_entropy_with_logits, kernel, [x], "none", classes=labels)


@each_dtype
def test_ndtri(dtype):
    p = torch.cat([torch.rand(50_000), 10 ** -(30 * torch.rand(9999)), torch.tensor([0, 1, 2])])
    assert_passes(ao.ndtri, torch.special.ndtri, [p.to(getattr(torch, dtype))])


@each_dtype
def test_ndtr_and_its_logarithm(dtype):
    x = torch.cat([torch.randn(30_000), 15 * torch.randn(30_000)]).to(getattr(torch, dtype))
    assert_passes(ao.log_ndtr, torch.special.log_ndtr, [x])
    assert_passes(ao.ndtr, lambda x: torch.erfc(-x * 0.5**0.5) / 2, [x])


def test_pytorchs_ndtr_fails_in_its_lower_tail_alone():
    """It is (1 + erf) / 2."""
    body, tail = torch.linspace(-1, 9, 1000), torch.linspace(-12, -4, 1000)
    assert_passes(ao.ndtr, torch.special.ndtr, [body])
    assert check(ao.ndtr, torch.special.ndtr(tail), tail).failures > 900


def test_jaxs_log_ndtr():
    jax, special = pytest.importorskip("jax"), pytest.importorskip("jax.scipy.special")
    x = jax.numpy.asarray(np.linspace(-40, 12, 50_000, dtype=np.float32))
    value, slope = jax.jit(jax.vmap(jax.value_and_grad(special.log_ndtr)))(x)
    check(ao.log_ndtr, value, x).assert_passed()
    check(ao.backward, slope, ao.log_ndtr, 1, x).assert_passed()


ELTWISE = {
    "sum": lambda *inputs: torch.stack(inputs).sum(0),
    "product": lambda *inputs: functools.reduce(torch.mul, inputs),
    "max": lambda *inputs: functools.reduce(torch.maximum, inputs),
}


@each_dtype
@pytest.mark.parametrize("count", [2, 9])
@pytest.mark.parametrize("mode", ELTWISE)
def test_eltwise(mode, count, dtype):
    tensors = [*torch.randn(count, 5000).to(getattr(torch, dtype))]
    assert_passes(ao.eltwise, ELTWISE[mode], tensors, mode)


def test_special_values():
    values = special_values(np.float32)
    values = values[~(abs(values) < 1e-30) | (values == 0)]
    tensors = [torch.tensor(each) for each in np.meshgrid(values, values)]
    for log_target in (False, True):
        kernel = functools.partial(F.kl_div, reduction="none", log_target=log_target)
        assert_passes(ao.kl_div, kernel, tensors, "none", log_target)
    for mode, kernel in ELTWISE.items():
        assert_passes(ao.eltwise, kernel, tensors, mode)


def test_a_tensor_on_another_device_is_copied_to_the_host():
    class Remote(torch.Tensor):
        device, is_cpu = torch.device("cuda"), False

        def cpu(self):
            return self.as_subclass(torch.Tensor)

    x = torch.randn(9)
    remote, result = (each.as_subclass(Remote) for each in (x, x + x))
    with pytest.raises(TypeError, match="must be on the CPU"):
        ao.eltwise([remote, remote])
    assert check(ao.eltwise, result, [remote, remote])
    assert check(ao.backward, [remote], ao.eltwise, remote, [result])


def test_one_hot():
    x = torch.randint(9, (40, 3))
    assert check(ao.one_hot, F.one_hot(x, 9), x, 9)
    assert check(ao.one_hot, F.one_hot(x, 9).flip(-1), x, 9).failures == 2 * (x != 4).sum()


@pytest.mark.parametrize("shape", [(37, 101), (3, 50_257)], ids=str)
def test_jax(shape):
    jax = pytest.importorskip("jax")
    jnp, special = jax.numpy, pytest.importorskip("jax.scipy.special")
    a, b = logits(shape, "float32", 0.1)
    x, log_p, p = a.log_softmax(-1), b.log_softmax(-1), b.softmax(-1)

    def rows(a, b):
        return (jax.nn.softmax(b) * (jax.nn.log_softmax(b) - jax.nn.log_softmax(a))).sum(-1)

    for function, kernel, inputs, options in [
        (ao.kl_div, lambda x, p: special.xlogy(p, p) - p * x, (x, p), ["none"]),
        (ao.kl_div, lambda x, p: (special.xlogy(p, p) - p * x).mean(), (x, p), []),
        (ao.kl_div, lambda x, t: (jnp.exp(t) * (t - x)).sum(), (x, log_p), ["sum", True]),
        (ao.kl_div_with_logits, rows, (a, b), ["none"]),
        (ao.ndtri, special.ndtri, (p,), []),
        (ao.eltwise, lambda ab: 0.3 * ab[0] - 0.7 * ab[1], (np.stack([a, b]),), [1, [0.3, -0.7]]),
    ]:
        compiled = jax.jit(kernel)
        for dtype in DTYPES[:3]:
            narrow = [np.asarray(each).astype(dtype) for each in inputs]
            result = compiled(*(each.astype("float32") for each in narrow))
            check(function, result.astype(dtype), *narrow, *options).assert_passed()
