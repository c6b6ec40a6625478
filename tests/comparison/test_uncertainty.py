"""Standard errors that allow for sequences, and `versus`."""

import json

import numpy as np
import pytest
import scipy.stats

import ascend_ops as ao
from ascend_ops._comparison.uncertainty import Groups, two_sided_p
from tests.support.arrays import normal
from tests.support.logit_files import language_model


def with_nll(values, where=None):
    """Return a comparison whose rows have a log-loss of 50 + values."""
    logits = np.stack([np.zeros_like(values), 50 + values], -1)
    return ao.compare_logits(logits, np.zeros(2), np.zeros(values.shape, int), where=where)


def estimate_of(values, where=None):
    return with_nll(values, where).versus(with_nll(0 * values, where))["nll"]


def coverage(sequences, likeness, layout, trials=400):
    """Return how often 1.96 standard errors reach the true mean, and how often p >= 0.05."""
    rng, hits = np.random.default_rng(0), []
    for trial in range(trials):
        values = rng.normal(size=(sequences, 32)) + likeness * rng.normal(size=(sequences, 1))
        lengths = rng.integers(1, 33, (sequences, 1)) if layout == "padded" else 32
        where = np.broadcast_to(np.arange(32) < lengths, values.shape)
        if layout == "flat":
            values, where = values.ravel(), where.ravel()
        found = Groups(np.argwhere(where)).estimate(values[where])
        hits.append([abs(found.mean) < 1.96 * found.sem, found.p >= 0.05])
        if trial < 3:  # The public way gives the same, but is slower.
            expected = {"mean": found.mean, "sem": found.sem, "p": found.p}
            assert estimate_of(values, where) == pytest.approx(expected)
    return np.mean(hits, 0)


@pytest.mark.parametrize(("sequences", "layout"), [(20, "full"), (20, "padded"), (24, "flat")])
@pytest.mark.parametrize("likeness", [0, 1], ids=["independent", "correlated"])
def test_intervals_cover_the_truth(sequences, likeness, layout):
    for share in coverage(sequences, likeness, layout):
        assert 0.9 <= share <= 0.98


def sem_of_groups(values, count):
    return scipy.stats.sem(values.reshape(count, -1).mean(-1))


@pytest.mark.parametrize(
    ("shape", "groups", "words"),
    [
        ((8, 30), [8], "by 8 sequences."),
        ((2, 4, 30), [8], "by 8 sequences."),
        ((240,), [20, 8], "by 20 blocks or 8 blocks of consecutive rows"),
        ((1, 240), [20, 8], "by 20 blocks or 8 blocks of consecutive rows"),
        ((6,), [6], "by 6 blocks of consecutive rows."),
    ],
)
def test_how_rows_are_grouped(shape, groups, words):
    noise = normal(shape)
    for values in noise, noise.cumsum(-1):
        largest = max(sem_of_groups(values, count) for count in groups)
        assert estimate_of(values)["sem"] == pytest.approx(largest)
    assert words in str(with_nll(values))


def test_a_few_sequences_take_the_larger_error():
    alike = normal((4, 60))
    alike -= alike.mean(-1, keepdims=True)
    unlike = alike + np.arange(4)[:, None]
    assert estimate_of(alike)["sem"] == pytest.approx(estimate_of(alike.ravel())["sem"])
    assert estimate_of(unlike)["sem"] == pytest.approx(sem_of_groups(unlike, 4))
    assert "4 sequences or 20 blocks" in str(with_nll(alike))


def test_sequences_that_are_left_out_are_not_counted():
    values = normal((12, 5))
    found = estimate_of(values, where=np.arange(12)[:, None] < 9)
    assert found == pytest.approx(estimate_of(values[:9]))


@pytest.mark.parametrize("degrees", [1, 2.5, 19, 1000, 1e9])
def test_p_is_students(degrees):
    for t in 0, 1e-3, -1, 2.6, 10, 30, 1e4:
        expected = 2 * scipy.stats.t.sf(abs(t), degrees)
        assert two_sided_p(t, degrees) == pytest.approx(expected, rel=1e-8, abs=1e-300)


REFERENCE, TOKENS = language_model(24, 10, 30)
LABELS = TOKENS[:, 1:]
NOISE = normal(REFERENCE.shape, np.float32, seed=1, scale=0.3)
ONE, OTHER = (ao.compare_logits(REFERENCE + k * NOISE, REFERENCE, LABELS) for k in (1.03, 1))


def test_versus_is_a_paired_t_test_of_the_sequences():
    found = json.loads(json.dumps(ONE.versus(OTHER), allow_nan=False))
    assert [*found] == ["kl", "same_top", "nll"]
    for key in "kl", "nll":
        gaps = np.subtract(getattr(ONE, key), getattr(OTHER, key), dtype=float)
        test = scipy.stats.ttest_1samp(gaps.reshape(24, -1).mean(-1), 0)
        expected = {"mean": gaps.mean(), "sem": sem_of_groups(gaps, 24), "p": test.pvalue}
        assert found[key] == pytest.approx(expected)
    assert found["same_top"]["mean"] == pytest.approx(ONE.same_top.mean() - OTHER.same_top.mean())


def test_pairing_tells_apart_what_two_tables_cannot():
    one, other = (each.summary()["kl"] for each in (ONE, OTHER))
    assert one["mean"] - other["mean"] < np.hypot(one["sem"], other["sem"])
    assert ONE.versus(OTHER)["kl"]["p"] < 1e-6


def test_a_model_versus_itself_and_without_labels():
    unlabelled = ao.compare_logits(REFERENCE + NOISE, REFERENCE)
    same = {"mean": 0, "sem": 0, "p": 1}
    assert OTHER.versus(unlabelled) == {"kl": same, "same_top": same}


def test_versus_refuses_other_rows():
    first, last = (
        ao.compare_logits(REFERENCE, REFERENCE, where=np.arange(10) != left_out)
        for left_out in (0, 9)
    )
    with pytest.raises(ValueError, match=r"shapes \(240, 2\) and \(216, 2\)"):
        ONE.versus(first)
    with pytest.raises(ValueError, match=r"a row at \(0, 1\) where the other has one at \(0, 0\)"):
        first.versus(last)
    with pytest.raises(ValueError, match="their references give the label"):
        ONE.versus(ao.compare_logits(REFERENCE, 2 * REFERENCE, LABELS))
    with pytest.raises(TypeError, match="other must be a LogitsComparison; got dict"):
        ONE.versus(OTHER.summary())
