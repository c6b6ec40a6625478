"""`verify` with tensors and autograd: on PyTorch's kernels, and on the collection's gradients."""

import functools

import numpy as np
import pytest

import ascend_ops as ao
from ascend_ops.testing import cases, verify
from tests.checking.calibration import OPTIONS, unreduced
from tests.checking.collection import faulty, sound
from tests.checking.collection.styles import GPU, STYLES

torch = pytest.importorskip("torch")
F = torch.nn.functional

with_autograd = functools.partial(verify, device="cpu", gradients=True, dtypes=["float32"])


def in_float32(kernel):
    def widened(first, *others, **options):
        others = (each.float() if each.is_floating_point() else each for each in others)
        return kernel(first.float(), *others, **options).to(first.dtype)

    return widened


def mean_logit_entropy(logits, reduction):
    return logits.logsumexp(-1) - (logits.softmax(-1) * logits.clamp(min=-1e30)).sum(-1)


@pytest.mark.parametrize(
    ("function", "kernel", "dtypes", "options"),
    [
        (ao.cross_entropy_with_logits, F.cross_entropy, ["float32"], {"reduction": "none"}),
        (ao.kl_div, F.kl_div, ["float16"], {"reduction": "batchmean", "log_target": True}),
        (ao.entropy_with_logits, mean_logit_entropy, ["float32"], {"reduction": "none"}),
        (ao.ndtri, torch.special.ndtri, ["bfloat16"], {}),
        (ao.log_ndtr, torch.special.log_ndtr, None, {}),
    ],
    ids=lambda value: getattr(value, "__name__", ""),
)
def test_pytorchs_kernels_pass(function, kernel, dtypes, options):
    report = with_autograd(function, in_float32(kernel), dtypes=dtypes, **options)
    report.assert_passed()
    assert "with gradients" in str(report)


def test_a_kernel_gets_tensors_and_a_plain_depth():
    def one_hot(x, depth, out_of_range):
        return F.one_hot(x.long(), depth)

    verify(ao.one_hot, one_hot, device=torch.device("cpu"), out_of_range="raise").assert_passed()
    with pytest.raises(ValueError, match="one_hot's indices have no gradient"):
        verify(ao.one_hot, one_hot, device="cpu", gradients=True)


@pytest.mark.parametrize(
    ("kernel", "gradients", "message"),
    [
        (lambda x: x.copy_(ao.ndtr(x)), False, "the kernel changed its input x"),
        (lambda x: ao.ndtr(x.detach()), True, "not a tensor that requires gradients"),
        (lambda x: ao.ndtr(x.detach()) + 0 * x, True, "ndtr's gradient for x fails"),
    ],
)
def test_a_kernel_that_misbehaves_fails_again_by_the_last_line(kernel, gradients, message, capsys):
    report = with_autograd(ao.ndtr, kernel, gradients=gradients)
    assert not report.passed
    exec(str(report).splitlines()[-1], {"kernel": kernel})
    assert message in capsys.readouterr().out


def test_the_last_line_gives_the_kernel_pytorchs_own_options(capsys):
    def kernel(inputs, coeff, dtype):
        return (inputs[0] * coeff.flip(0)[0]).to(dtype)

    options = {"coeff": torch.tensor([0.1, 0.3]), "dtype": torch.float32}
    report = verify(ao.eltwise, kernel, device=torch.device("cpu"), **options)
    exec(str(report).splitlines()[-1], {"kernel": kernel})
    printed = capsys.readouterr().out
    assert " fails on " in printed
    assert str(report).startswith(printed)


def as_torch_kernel(function, gradient):
    """Join a sound value and a NumPy gradient, as a port joins its two kernels."""

    def kernel(first, *others, **options):
        items = first if isinstance(first, list) else [first]
        arrays = [item.detach().numpy() for item in items]
        args = arrays if isinstance(first, list) else arrays[0], *map(np.asarray, others)
        own = {name: value for name, value in options.items() if name != "reduction"}

        class Port(torch.autograd.Function):
            @staticmethod
            def forward(context, *items):
                return torch.tensor(getattr(sound, function.__name__)(GPU, *args, **options))

            @staticmethod
            def backward(context, upstream):
                found = gradient(upstream.numpy(), *args, **own)
                return tuple(map(torch.tensor, found if isinstance(first, list) else [found]))

        return Port.apply(*items)

    return kernel


@pytest.mark.parametrize(("position", "name"), [*enumerate(OPTIONS)])
def test_a_sound_gradient_passes(position, name):
    function, style = getattr(ao, name), [*STYLES.values()][position % len(STYLES)]
    gradients = functools.partial(getattr(sound, f"{name}_gradients"), style)
    kernel = as_torch_kernel(function, lambda *args, **own: gradients(*args, **own)[0])
    for case in cases(function, dtypes=["float32"], **OPTIONS[name][-1], **unreduced(function)):
        if np.size(case.args[0]) < 10_000:  # The calibration has long rows.
            case.verify(kernel, device="cpu", gradients=True).assert_passed()


@pytest.mark.parametrize("name", faulty.GRADIENTS)
def test_a_faulty_gradient_is_found(name):
    function, gradient, options = faulty.GRADIENTS[name]
    kernel = as_torch_kernel(function, gradient)
    report = with_autograd(function, kernel, **options, **unreduced(function))
    assert not report.passed
    assert "'s gradient for " in str(report)
