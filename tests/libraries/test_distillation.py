"""A compiled distillation step follows the loss curve of the framework's own formulas."""

import functools

import numpy as np
import pytest
from scipy.special import log_softmax

import ascend_ops as ao

STEPS, RATE, HARD_SHARE = 60, 0.5, 0.3


@functools.cache
def problem():
    """Return a student's first weights, and a batch with labels and a teacher's top 8 of 300."""
    rng = np.random.default_rng(0)
    features = rng.normal(size=(64, 16))
    teacher = log_softmax(features @ rng.normal(size=(16, 300)), -1)
    indices = np.argsort(-teacher)[:, :8]
    weights = [rng.normal(size=shape) / 4 for shape in [(16, 32), (32, 300)]]
    batch = features, indices[:, 0], indices, np.take_along_axis(teacher, indices, -1)
    return [[each.astype(f"{each.dtype.kind}4") for each in group] for group in (weights, batch)]


def our_loss(logits, labels, indices, log_p):
    hard = ao.cross_entropy_with_logits(logits, labels)
    return HARD_SHARE * hard + (1 - HARD_SHARE) * ao.sparse_kl_div_with_logits(
        logits, indices, log_p
    )


def native_loss(xp, take, log_q, labels, indices, log_p):
    hard, listed = -take(log_q, labels[:, None], 1).mean(), take(log_q, indices, 1)
    rest, model_rest = 1 - xp.exp(log_p).sum(1), 1 - xp.exp(listed).sum(1)
    soft = (xp.exp(log_p) * (log_p - listed)).sum(1) + rest * xp.log(rest / model_rest)
    return HARD_SHARE * hard + (1 - HARD_SHARE) * soft.mean()


def assert_same_curve(ours, native):
    np.testing.assert_allclose(ours, native, rtol=1e-4)
    assert ours[-1] < ours[0] / 3


@pytest.mark.filterwarnings("error::UserWarning")
def test_in_pytorch():
    torch = pytest.importorskip("torch")

    def curve(loss_of, prepare):
        weights, (features, labels, indices, log_p) = (
            map(torch.tensor, each) for each in problem()
        )
        first, second = (each.requires_grad_() for each in weights)
        targets, optimiser = (
            (labels.long(), indices.long(), log_p),
            torch.optim.SGD([first, second], RATE),
        )
        step, losses = prepare(lambda: loss_of((features @ first).tanh() @ second, *targets)), []
        for _ in range(STEPS):
            optimiser.zero_grad()
            (loss := step()).backward()
            optimiser.step()
            losses.append(loss.item())
        return losses

    def native(logits, *targets):
        return native_loss(torch, torch.take_along_dim, logits.log_softmax(1), *targets)

    compiled = functools.partial(torch.compile, fullgraph=True)
    assert_same_curve(curve(our_loss, compiled), curve(native, lambda step: step))


def test_in_jax():
    jax = pytest.importorskip("jax")
    jnp = jax.numpy

    def curve(loss_of):
        weights, (features, *targets) = jax.device_put(problem())

        @jax.value_and_grad
        def with_gradients(weights):
            return loss_of(jnp.tanh(features @ weights[0]) @ weights[1], *targets)

        def step(weights, _):
            loss, gradients = with_gradients(weights)
            return jax.tree.map(lambda each, slope: each - RATE * slope, weights, gradients), loss

        return jax.jit(lambda weights: jax.lax.scan(step, weights, length=STEPS))(weights)[1]

    def native(logits, *targets):
        return native_loss(jnp, jnp.take_along_axis, jax.nn.log_softmax(logits), *targets)

    assert_same_curve(curve(our_loss), curve(native))
