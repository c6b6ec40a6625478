"""`compare_logits`, and the comparison that it returns."""

import dataclasses
import json
import pickle
import warnings

import numpy as np
import pytest
import scipy.stats

import ascend_ops as ao
from tests.support.arrays import coin_flips, each_float, each_layout, normal
from tests.support.checks import assert_same_bits
from tests.support.memory import bytes_allocated

TARGET = normal((5, 8, 60), scale=2)
MODEL = TARGET + normal(TARGET.shape, seed=1, scale=0.3)
LABELS = np.random.default_rng(0).integers(60, size=(5, 8))
ARRAYS = ["kl", "reverse_kl", "same_top", "nll", "target_nll", "positions"]


def assert_agrees_with_the_losses(found, model, target, labels, keep=...):
    expected = {
        "kl": ao.kl_div_with_logits(model, target, "none"),
        "reverse_kl": ao.kl_div_with_logits(target, model, "none"),
        "same_top": model.astype(float).argmax(-1) == target.astype(float).argmax(-1),
        "nll": ao.cross_entropy_with_logits(model, labels, "none"),
        "target_nll": ao.cross_entropy_with_logits(target, labels, "none"),
    }
    for name, values in expected.items():
        actual, desired = getattr(found, name), values[keep].ravel()
        assert (actual.shape, actual.dtype) == (desired.shape, desired.dtype)
        np.testing.assert_allclose(actual, desired, 2e-5)


@pytest.mark.usefixtures("isa")
@each_float
@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize("shape", [(3, 1), (300, 5), (40, 77), (3, 20_001)])
def test_rows_with_ties_for_the_top(shape, order, dtype):
    target = normal(shape).clip(max=1.5)
    model = np.where(normal(shape, seed=1) > 0.5, target - 1, target)
    model, target = (each.astype(dtype, order) for each in (model, target))
    labels = np.arange(shape[0]) % shape[1]
    assert_agrees_with_the_losses(ao.compare_logits(model, target, labels), model, target, labels)


@pytest.mark.usefixtures("isa")
def test_the_first_maximum_is_found_wherever_it_is():
    places = np.r_[0:40, 4090:4100, 8185:8200, 16_990:17_000]
    target = (np.arange(17_000) == places[:, None]).astype(np.float32)
    from_there_on = target.cumsum(-1)
    assert ao.compare_logits(from_there_on, target).same_top.all()
    assert not ao.compare_logits(from_there_on, np.roll(target, 1, 0)).same_top.any()


@each_layout
@pytest.mark.parametrize("axis", [0, 1, -1])
def test_rows_that_count_come_in_c_order(axis, layout):
    where, ignored = coin_flips(8), coin_flips((5, 8), seed=1)
    pair = (layout(np.moveaxis(each, -1, axis)) for each in (MODEL, TARGET))
    found = ao.compare_logits(
        *pair, layout(np.where(ignored, -100, LABELS)), axis=axis, where=where
    )
    assert_agrees_with_the_losses(found, MODEL, TARGET, LABELS, where & ~ignored)
    np.testing.assert_array_equal(found.positions, np.argwhere(where & ~ignored), strict=True)


def test_one_row_and_equal_rows():
    found = ao.compare_logits(MODEL[0, 0], MODEL[0, 0])
    assert (found.kl.tolist(), found.reverse_kl.tolist(), found.same_top.tolist()) == (
        [0],
        [0],
        [1],
    )
    assert found.nll is found.target_nll is None
    assert found.positions.shape == (1, 0)
    assert (found + found).positions.tolist() == [[0], [1]]
    assert found.summary().keys() == {"rows", "kl", "reverse_kl", "same_top"}
    assert found.summary()["kl"]["sem"] is None


def test_batches_join():
    whole = ao.compare_logits(MODEL, TARGET, LABELS)
    parts = [ao.compare_logits(MODEL[[i]], TARGET[[i]], LABELS[[i]]) for i in range(5)]
    for joined in sum(parts), pickle.loads(pickle.dumps(parts[0] + sum(parts[1:]))):
        for name in ARRAYS:
            assert_same_bits(getattr(joined, name), getattr(whole, name))
    with pytest.raises(ValueError, match="with labels cannot join one without"):
        sum(parts) + ao.compare_logits(MODEL, TARGET)
    with pytest.raises(TypeError):
        1 + whole
    assert sum(parts).summary() == whole.summary()


def test_joined_positions_go_on_past_rows_that_were_left_out():
    def of(*index, **options):
        return ao.compare_logits(MODEL[index], TARGET[index], **options)

    first = of(slice(2), slice(2), where=[[False, True], [False, False]])
    longer, flat = of(slice(1), slice(3)), of(0, slice(2))
    assert (first + longer).positions.tolist() == [[0, 1], [2, 0], [2, 1], [2, 2]]
    for joined in first + longer + flat, first + (longer + flat):
        assert joined.positions.tolist() == [[1], [4], [5], [6], [7], [8]]


def test_a_long_sum_copies_each_row_once():
    part = ao.compare_logits(MODEL, TARGET, LABELS)
    running = [part]

    def add():
        for _ in range(2000):
            running.append(running[-1] + part)

    assert bytes_allocated(add) < 2000 * 1000  # Copies would take 2000 * 2,000,000.
    assert_same_bits(pickle.loads(pickle.dumps(running[-1])).kl, np.tile(part.kl, 2001))
    assert running[1].positions[-1].tolist() == [9, 7]


def sem(values):
    """That of the mean of 8 sequences' means."""
    return scipy.stats.sem(values.reshape(8, 5).mean(-1))


def test_the_summary():
    found = ao.compare_logits(*(each.swapaxes(0, 1) for each in (MODEL, TARGET, LABELS)))
    summary, gaps = found.summary(), found.nll - found.target_nll
    changes = np.exp(-found.nll) - np.exp(-found.target_nll)
    assert summary["rows"] == 40
    for name, values in [("kl", found.kl), ("reverse_kl", found.reverse_kl), ("delta_p", changes)]:
        percentiles = summary[name].pop("percentiles")
        assert (min(percentiles, key=float), max(percentiles, key=float)) == ("0.1", "99.9")
        assert percentiles == pytest.approx(
            {p: np.percentile(values, float(p)) for p in percentiles}
        )
        expected = {
            "mean": values.mean(),
            "sem": sem(values),
            "median": np.median(values),
        }
        expected |= {"min": values.min(), "max": values.max()}
        expected |= {"rms": np.sqrt(np.mean(values**2))} if name == "delta_p" else {}
        assert summary[name] == pytest.approx(expected)
    same = found.same_top * 1.0
    assert summary["same_top"] == pytest.approx({"mean": same.mean(), "sem": sem(same)})
    for name, values in [
        ("perplexity", found.nll),
        ("target_perplexity", found.target_nll),
        ("perplexity_ratio", gaps),
    ]:
        mean = np.exp(values.mean())
        assert summary[name] == pytest.approx({"mean": mean, "sem": mean * sem(values)})


def test_rows_that_are_not_finite_are_counted():
    model, target, labels = MODEL[0].copy(), TARGET[0].copy(), np.zeros(8, int)
    model[0, 5] = np.nan
    model[1:3, 0] = target[3, 7] = -np.inf
    found = ao.compare_logits(model, target, labels)
    assert not found.same_top[0]
    assert_agrees_with_the_losses(
        ao.compare_logits(model[1:], target[1:], labels[1:]), model[1:], target[1:], labels[1:]
    )
    summary = json.loads(json.dumps(found.summary(), allow_nan=False))
    assert summary["rows"] == 8
    assert summary["non_finite"] == {
        "kl": {"nan": 1, "inf": 2},
        "reverse_kl": {"nan": 1, "inf": 1},
        "nll": {"nan": 1, "inf": 2},
    }
    assert summary["kl"]["mean"] is summary["kl"]["sem"] is summary["kl"]["max"] is None
    assert summary["kl"]["median"] == pytest.approx(np.sort(found.kl[3:])[3:].mean())
    assert summary["same_top"]["mean"] == found.same_top.mean()
    assert summary["perplexity"]["mean"] is summary["perplexity_ratio"]["mean"] is None
    assert summary["target_perplexity"]["mean"] == pytest.approx(np.exp(found.target_nll.mean()))
    for shown in str(found), found._repr_html_():
        assert "The KL is NaN in 1 row and infinite in 2 rows." in shown.splitlines()[0]


def test_a_model_that_is_right_only_where_it_is_not_nan_is_not_perfect():
    model = np.where(np.arange(8)[:, None] % 4, np.nan, TARGET)
    summary = ao.compare_logits(model, TARGET, LABELS).summary()
    assert summary["same_top"]["mean"] == 0.25
    kl = summary["kl"]
    assert (kl["min"], kl["percentiles"]["10"], kl["median"], kl["mean"]) == (0, 0, None, None)
    assert summary["delta_p"]["mean"] is summary["delta_p"]["rms"] is None


def test_a_percentile_next_to_an_infinite_row_is_finite():
    model = MODEL[0, :5].copy()
    model[0, 0] = -np.inf
    found = ao.compare_logits(model, TARGET[0, :5])
    assert found.summary()["kl"]["percentiles"]["75"] == found.kl[1:].max()


def test_the_table_answers_first_and_lists_the_worst_rows():
    found = ao.compare_logits(MODEL, TARGET, LABELS, where=LABELS > 5)
    lines = str(found).splitlines()
    assert f"mean KL of {found.kl.mean():.3g}" in lines[0]
    worst = np.argsort(-found.kl)[:5]
    assert [" ".join(line.split()) for line in lines if line.startswith("(")] == [
        f"{tuple(found.positions[row].tolist())} {found.kl[row]:.3g}" for row in worst
    ]
    assert len(lines) < 25


@pytest.mark.parametrize("model", [MODEL[:0], MODEL * np.nan, MODEL * 1e300])
def test_a_summary_is_always_strict_json(model):
    found = ao.compare_logits(model, TARGET[: len(model)], LABELS[: len(model)])
    with warnings.catch_warnings(action="error"), np.errstate(all="raise"):
        summary, _ = json.loads(json.dumps([found.summary(), found.versus(found)], allow_nan=False))
        assert f"on {len(found.kl)} rows" in str(found)
    assert summary["perplexity"]["mean"] is None


def test_errors_are_those_of_the_losses():
    with pytest.raises(ValueError, match=r"labels has the class 60 at position \(0, 0\)"):
        ao.compare_logits(MODEL, TARGET, np.full((5, 8), 60))
    with pytest.raises(ValueError, match="must broadcast"):
        ao.compare_logits(MODEL, TARGET[..., :7])
    with pytest.raises(TypeError, match="logits is a masked array"):
        ao.compare_logits(np.ma.array(MODEL), TARGET)


def test_joining_keeps_every_note_once():
    plain = ao.compare_logits(MODEL, TARGET)
    noted = dataclasses.replace(plain, _notes=("Measured another way.",))
    assert (plain + noted + noted).summary()["note"] == "Measured another way."
