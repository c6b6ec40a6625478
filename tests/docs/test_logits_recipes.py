"""The recipes in docs/logits.md, as they are printed there, give what the plain formulas give."""

import re
from pathlib import Path

import numpy as np
import pytest
from scipy.special import log_softmax, rel_entr, softmax

import ascend_ops as ao
from tests.support.arrays import normal
from tests.support.logit_files import LABELS, MODEL, REFERENCE, compare

GUIDE = (Path(__file__).parents[2] / "docs/logits.md").read_text("utf-8")
P, Q = (softmax(each.astype(float), -1) for each in (REFERENCE, MODEL))
KL = rel_entr(P, Q).sum(-1)


def run(words, **scope):
    """Run the one block of code that has these words, and return what it defines."""
    (code,) = (
        each for each in re.findall("```python\n(.*?)```", GUIDE, re.DOTALL) if words in each
    )
    scope |= {"np": np, "ao": ao}
    exec(code, scope)
    return scope


def recipe(name, **scope):
    return run(f"def {name}(", **scope)[name]


@pytest.mark.usefixtures("_in_a_folder")
def test_a_threshold():
    def gate(model):
        np.save("model", model)
        np.save("reference", REFERENCE)
        compare("model.npy", "reference.npy", "--json", "report.json")
        return run("report.json")["kl"]

    assert gate((MODEL + REFERENCE) / 2)["mean"] > 0
    lucky = np.where(np.arange(3)[:, None, None], REFERENCE, 1.5 * MODEL - 0.5 * REFERENCE)
    assert ao.kl_div_with_logits(lucky, REFERENCE) < 0.05
    for model in 2 * MODEL, lucky, MODEL * np.nan:
        with pytest.raises(AssertionError):
            gate(model)


def test_hidden_states():
    hidden, other = (normal((3, 7, 8), seed=seed) for seed in (0, 1))
    head, other_head = (normal((51, 8), seed=seed) for seed in (2, 3))
    found = recipe("compare_hidden_states")(hidden, head, other, other_head, LABELS)
    whole = ao.compare_logits(hidden @ head.T, other @ other_head.T, LABELS)
    for name in "kl", "nll", "positions":
        np.testing.assert_allclose(getattr(found, name), getattr(whole, name), rtol=1e-9)


def test_a_top_k_reference_rises_to_the_full_kl():
    order, log_p = np.argsort(-REFERENCE), np.log(np.sort(P)[..., ::-1])
    few, more, every = (
        recipe("top_k_kl")(MODEL, order[..., :k], log_p[..., :k]) for k in (2, 10, 51)
    )
    assert 0 < few < more < every == pytest.approx(KL.mean())


def test_k3_has_the_reverse_kl_as_its_mean():
    model, reference = (np.tile(each[0, 0].astype(float), (51, 1)) for each in (MODEL, REFERENCE))
    estimates = recipe("k3")(model, reference, np.arange(51))
    assert estimates.min() >= 0
    assert Q[0, 0] @ estimates == pytest.approx(rel_entr(Q, P)[0, 0].sum())


def test_row_weights():
    weights = LABELS % 4
    model = np.where(weights[..., None], MODEL, np.nan)
    found = recipe("weighted_kl")(model, REFERENCE, weights)
    assert found == pytest.approx(np.average(KL, weights=weights), rel=1e-5)


def test_a_half_precision_teacher_keeps_its_bucket():
    torch = pytest.importorskip("torch")
    teacher = torch.tensor(normal((50, 2000), scale=6)).bfloat16()
    indices, log_probs = recipe("top_k_of", torch=torch)(teacher, 20)
    exact = np.sort(log_softmax(teacher.double().numpy(), -1))[:, :-21:-1]
    np.testing.assert_allclose(log_probs, exact, atol=1e-5)
    right, rounded = (
        ao.sparse_kl_div_with_logits(teacher, indices, each, temperature=4)
        for each in (log_probs, teacher.log_softmax(-1).gather(-1, indices))
    )
    assert right < rounded / 2


def test_chunks_give_the_gradients_of_the_whole_batch():
    torch = pytest.importorskip("torch")
    torch.manual_seed(0)
    body, head, teacher_head = (torch.nn.Linear(8, size) for size in (8, 30, 30))
    inputs, learned = torch.randn(600, 8), [*body.parameters(), *head.parameters()]
    log_q, log_p = (each.log_softmax(-1) for each in (head(body(inputs)), teacher_head(inputs)))
    whole = (log_p.exp() * (log_p - log_q)).sum(-1).mean()
    expected = torch.autograd.grad(whole, learned)
    loss = recipe("backward_in_chunks", torch=torch)(body(inputs), head, inputs, teacher_head)
    assert loss == pytest.approx(whole.item(), rel=1e-5)
    torch.testing.assert_close([each.grad for each in learned], [*expected])
    assert teacher_head.weight.grad is None
