"""The normal family has forward mode and second derivatives in PyTorch and JAX."""

import functools

import numpy as np
import pytest

import ascend_ops as ao
from tests.support import exact_normal
from tests.support.catalogue import UNARY

pytestmark = pytest.mark.filterwarnings("ignore:.*torch.jit.*deprecated")

BOUNDS = {np.float32: 1e-4, np.float64: 1e-11}  # relative
ORDINARY = {"ndtri_exp": [-9.0, -0.1, -2.0]}
each_function = pytest.mark.parametrize("name", UNARY)


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


@pytest.fixture
def jax():
    library = pytest.importorskip("jax")
    with library.enable_x64(True):
        yield library


def ordinary(name):
    return np.array(ORDINARY.get(name, [0.01, 0.3, 0.9]))


def hard_inputs(name, dtype):
    """Give inputs where both derivatives are normal numbers, and the second one there."""
    spread = np.linspace(-38, 38, 305)
    x = {
        "ndtr": spread,
        "log_ndtr": np.r_[spread, np.linspace(-6.1, -5, 60), -np.logspace(1, 5, 9)],
        "ndtri": np.r_[np.logspace(-150, -0.4, 150), 1e-100, 1 - np.logspace(-7, -0.4, 40)],
        "ndtri_exp": np.r_[-np.logspace(-150, 8, 159), np.linspace(-22, -0.1, 90)],
    }[name].astype(dtype)
    x = x[x != 0]
    exact, info = exact_normal.exact_curvatures(name, x), np.finfo(dtype)
    sizes = np.abs([exact, exact_normal.exact_slopes(name, x)])
    kept = ((sizes > info.smallest_normal) & (sizes < info.max)).all(0)
    return x[kept], exact[kept].astype(np.float64)


def twice_in_torch(torch, function, x):
    x = torch.tensor(x, requires_grad=True)
    (slope,) = torch.autograd.grad(function(x).sum(), x, create_graph=True)
    return torch.autograd.grad(slope.sum(), x)[0].numpy()


def twice_in_jax(jax, function, x):
    return np.asarray(jax.jit(jax.vmap(jax.grad(jax.grad(function))))(x))


@pytest.fixture(params=["torch", "jax"])
def twice(request):
    differentiate = {"torch": twice_in_torch, "jax": twice_in_jax}[request.param]
    return functools.partial(differentiate, request.getfixturevalue(request.param))


@each_function
@pytest.mark.parametrize("dtype", BOUNDS)
def test_the_bound_holds_far_into_the_tails(name, twice, dtype):
    x, exact = hard_inputs(name, dtype)
    found = twice(getattr(ao, name), x)
    assert found.dtype == dtype
    np.testing.assert_allclose(found, exact, BOUNDS[dtype])


def test_the_ends_give_their_limits(twice):
    for function, inputs, limits in [
        (ao.ndtr, [-np.inf, 0, np.inf], [0, 0, 0]),
        (ao.log_ndtr, [-np.inf, -1e300, np.inf], [-1, -1, 0]),
        (ao.ndtri, [0, 0.5, 1], [-np.inf, 0, np.inf]),
        (ao.ndtri_exp, [-np.inf, 0, 1], [0, np.inf, np.nan]),
    ]:
        np.testing.assert_allclose(twice(function, np.array([*inputs, np.nan])), [*limits, np.nan])


def test_what_is_dropped_after_the_call_gets_zero(twice):
    def inside(p):
        x, kept = ao.ndtri(p), p * (1 - p) > 0
        return x.where(kept, 0) if hasattr(x, "where") else x.sum(where=kept)

    assert twice(inside, np.array([0, 1, 2, np.nan])).tolist() == [0] * 4


def hessian_of_squares(name):
    """That of sum(f(x)^2), whose upstream gradient depends on x too."""
    x = ordinary(name)
    value, slope = exact_normal.exact(name, x), exact_normal.exact_slopes(name, x)
    return np.diag(2 * (slope**2 + value * exact_normal.exact_curvatures(name, x))).astype(float)


def each_order_of_modes(library):
    modes = library.jacfwd, library.jacrev
    return [lambda f, a=a, b=b: a(b(f)) for a in modes for b in modes]


@each_function
def test_every_way_to_a_hessian_in_torch(torch, name):
    def squares(x):
        return getattr(ao, name)(x).square().sum()

    x, functional = torch.tensor(ordinary(name)), torch.autograd.functional
    found = [way(squares)(x) for way in each_order_of_modes(torch.func)]
    found += [functional.hessian(squares, x), functional.hvp(squares, x, x * 0 + 1)[1].diag()]
    found += [*torch.vmap(torch.func.hessian(squares))(x.expand(2, 3))]
    for each in found:
        np.testing.assert_allclose(each, hessian_of_squares(name), 1e-11)
    assert torch.autograd.gradgradcheck(squares, x.requires_grad_(), check_fwd_over_rev=True)
    assert torch.autograd.gradcheck(squares, x, check_forward_ad=True)


@each_function
def test_every_way_to_a_hessian_in_jax(jax, name):
    def squares(x):
        return (getattr(ao, name)(x) ** 2).sum()

    ways = each_order_of_modes(jax)
    found = jax.jit(lambda x: [way(squares)(x) for way in ways])(ordinary(name))
    for each in found:
        np.testing.assert_allclose(each, hessian_of_squares(name), 1e-11)


def test_a_hessian_through_a_loop_in_jax(jax):
    def squares(x):
        return (jax.lax.map(ao.ndtri, x) ** 2).sum()

    for way in each_order_of_modes(jax):
        found = jax.jit(way(squares))(ordinary("ndtri"))
        np.testing.assert_allclose(found, hessian_of_squares("ndtri"), 1e-11)


def test_the_old_batching_of_torch_is_refused(torch):
    with pytest.raises(RuntimeError, match="pass vectorize=False"):
        torch.autograd.functional.hessian(lambda x: ao.ndtr(x).sum(), torch.ones(2), vectorize=True)


def test_a_hessian_in_other_routes(torch, jax):
    def squares(x):
        return (ao.log_ndtr(x) ** 2).sum()

    class Squares(torch.nn.Module):
        def forward(self, x):
            return squares(x)

    x, hessian = torch.tensor(ordinary("log_ndtr")), torch.func.hessian(squares)
    for found in [
        torch.compile(hessian, fullgraph=True, backend="aot_eager")(x),
        torch.autograd.functional.hessian(torch.export.export(Squares(), (x,)).module(), x),
        jax.hessian(squares)(x.numpy()),
    ]:
        np.testing.assert_allclose(found, hessian_of_squares("log_ndtr"), 1e-11)


@pytest.mark.parametrize("given", ["bfloat16", "float32", "float64"])
@pytest.mark.parametrize("asked", ["bfloat16", "float32", "float64"])
def test_a_tangent_has_the_dtype_of_the_result(torch, jax, given, asked):
    function = functools.partial(ao.ndtr, dtype=asked)
    x = torch.full((2,), 0.5, dtype=getattr(torch, given))
    result, tangent = torch.func.jvp(function, (x,), (x * 2,))
    y = jax.numpy.full(2, 0.5, given)
    _, other = jax.jvp(function, (y,), (y * 2,))
    assert (tangent.dtype, other.dtype.name) == (result.dtype, asked)
    rtol = 2**-8 if asked == "bfloat16" else 1e-6 if asked == "float32" else 1e-15
    for found in tangent.double().numpy(), np.asarray(other, np.float64):
        np.testing.assert_allclose(found, np.exp(-0.125) / np.sqrt(2 * np.pi), rtol)
