"""`ascend-ops compare` on several models."""

import numpy as np
import pytest

import ascend_ops as ao
from ascend_ops._logit_files.sources import Source
from tests.support.arrays import normal
from tests.support.logit_files import assert_refused, compare, language_model, summary_of

REFERENCE, TOKENS = language_model(10, 12, 30)
NOISE = [normal(REFERENCE.shape, np.float32, seed=seed) for seed in (1, 2)]
MODELS = {
    "far.npy": REFERENCE + NOISE[0],
    "near.npy": REFERENCE + 0.1 * NOISE[0],
    "middle.npy": (REFERENCE + 0.3 * NOISE[1]).astype(np.float16),
    "twin.npy": REFERENCE + 0.1 * NOISE[1],
    "broken.npy": np.where(np.arange(12)[:, None] % 4, np.nan, REFERENCE),
}
THREE = [*MODELS][:3]
ALONE = {name: ao.compare_logits(each, REFERENCE, TOKENS[:, 1:]) for name, each in MODELS.items()}
WITH_LABELS = "reference.npy", "--labels", "labels.npy"


@pytest.fixture(autouse=True)
def _files(_in_a_folder):
    for name, array in {**MODELS, "reference": REFERENCE, "labels": TOKENS[:, 1:]}.items():
        np.save(name, array)


def test_models_are_ranked_and_paired_with_the_best(capsys):
    expected = [
        {"name": name, **ALONE[name].summary()} for name in ("near.npy", "middle.npy", "far.npy")
    ]
    for model in expected[1:]:
        model["versus_best"] = ALONE[model["name"]].versus(ALONE["near.npy"])
    assert summary_of(THREE, *WITH_LABELS) == {"models": expected}
    answer, ranking, paired, *_ = capsys.readouterr().out.split("\n\n")
    assert answer.startswith("near.npy is the closest")
    for line, model in zip(ranking.splitlines()[1:], expected, strict=True):
        assert line.split()[:2] == [model["name"], f"{model['kl']['mean']:.4g}"]
    for line, model in zip(paired.splitlines()[1:], expected[1:], strict=True):
        assert line.split()[:2] == [model["name"], f"{model['versus_best']['kl']['mean']:+.3g}"]


def test_a_difference_that_chance_explains_is_no_verdict(capsys):
    assert compare(["far.npy", "near.npy", "twin.npy"]) == 0
    answer = " ".join(capsys.readouterr().out.split("\n\n")[0].split())
    assert "cannot be told apart" in answer
    assert ["near" in answer, "twin" in answer, "far" in answer] == [True, True, False]


def test_a_model_that_gives_nan_comes_last_and_fails_the_command(capsys):
    best, last = summary_of(["broken.npy", "far.npy"], *WITH_LABELS, status=1)["models"]
    assert (best["name"], last["name"]) == ("far.npy", "broken.npy")
    assert last["versus_best"]["kl"] == {"mean": None, "sem": None, "p": None}
    assert capsys.readouterr().out.startswith("The KL of broken.npy is NaN in 90 rows")


def test_rows_are_stacked_in_the_order_given():
    assert compare(THREE, *WITH_LABELS, "--rows", "rows.npz") == 0
    with np.load("rows.npz") as saved:
        assert saved["names"].tolist() == THREE
        assert saved["positions"].tolist() == ALONE["far.npy"].positions.tolist()
        for key in "kl", "reverse_kl", "same_top", "nll", "target_nll":
            expected = np.stack([getattr(ALONE[name], key) for name in THREE])
            np.testing.assert_array_equal(saved[key], expected, strict=True)


def test_the_reference_is_read_once(monkeypatch):
    read, batches = [], Source.batches
    monkeypatch.setattr(Source, "batches", lambda own, n: read.append(own.name) or batches(own, n))
    assert compare(THREE) == 0
    assert sorted(read) == sorted([*THREE, "reference.npy"])


def test_every_model_is_checked(capsys):
    assert_refused(capsys, [THREE, "reference.npy", "--plot", "middle.npy"], "one of the inputs")
    for array, words in [
        (REFERENCE.swapaxes(0, 1), "(12, 10, 30)"),
        (REFERENCE[..., :29], "--classes 29"),
        (REFERENCE.astype(int), "logits are floats"),
    ]:
        np.save("middle", array)
        assert_refused(capsys, [THREE, "reference.npy"], "middle.npy", words)


def printed_by(capsys, *arguments):
    assert compare(*arguments) == 0
    return " ".join(capsys.readouterr().out.split())


def test_no_winner_is_named_if_the_lead_is_only_rounding(capsys):
    np.save("rounded", (MODELS["near.npy"] - 200).astype(ao.bfloat16).astype(np.float32))
    np.save("worse", REFERENCE + 0.15 * NOISE[1])
    printed = printed_by(capsys, ["rounded.npy", "worse.npy"])
    assert "rounding of the logits may explain its lead over rounded.npy" in printed


def test_equal_models_are_called_equal(capsys):
    np.save("copy", MODELS["near.npy"])
    assert "the same KL in each of 120 rows" in printed_by(capsys, ["near.npy", "copy.npy"])


def test_dropped_classes_are_called_out_if_they_are_likely(capsys):
    for name, logit in {"padded": -30, "longer": 9}.items():
        np.save(name, np.pad(REFERENCE, [(0, 0), (0, 0), (0, 2)], constant_values=logit))
    printed = printed_by(capsys, ["padded.npy", "longer.npy"], "reference.npy", "--classes", 30)
    assert "Only the first 30 classes are compared. The others hold about" in printed
    assert "of the probability in longer.npy" in printed
    assert "of the probability in padded.npy" not in printed
