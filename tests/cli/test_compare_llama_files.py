"""`ascend-ops compare` on files in llama.cpp's format, which are written here."""

import struct
from pathlib import Path

import numpy as np
import pytest
from scipy.special import log_softmax

import ascend_ops as ao
from ascend_ops._logit_files import comparing as command
from tests.support.logit_files import (
    LABELS,
    MODEL,
    REFERENCE,
    assert_refused,
    save_as_llama,
    summary_of,
)

# The first chunk's rows are too flat to be floored.
STEEP = REFERENCE * np.array([1, 5, 5], np.float32)[:, None, None]


@pytest.fixture(autouse=True)
def _files(_in_a_folder, monkeypatch):
    monkeypatch.setattr(command, "_BATCH_ELEMENTS", 250)
    np.save("model", MODEL)
    np.save("labels", LABELS)


def of_labels(values):
    return np.take_along_axis(values, LABELS[..., None], -1)[..., 0]


@pytest.mark.parametrize("shape", [(3, 7, 51), (21, 51)])
def test_a_llama_reference_is_not_renormalised(shape, capsys):
    log_p = save_as_llama("base.kld", 3 * REFERENCE, LABELS)
    log_q, kept = log_softmax(3.0 * MODEL, -1), log_p > -16
    np.save("model", 3 * MODEL.reshape(shape))
    summary = summary_of("model.npy", "base.kld")
    assert not kept.all()
    assert "As in llama.cpp" in summary["note"]
    assert "As in llama.cpp" in capsys.readouterr().out
    for name, weights, sign in [("kl", log_p, 1), ("reverse_kl", log_q, -1)]:
        terms = sign * np.exp(weights) * (log_p - log_q) * kept
        assert summary[name]["mean"] == pytest.approx(terms.sum(-1).mean(), rel=1e-5)
    for name, logs in [("perplexity", log_q), ("target_perplexity", log_p)]:
        picked = np.take_along_axis(logs, LABELS[..., None], -1)
        assert summary[name]["mean"] == pytest.approx(np.exp(-picked.mean()), rel=1e-5)
    assert summary_of("base.kld", "base.kld")["kl"]["max"] == 0


def test_bad_llama_files(capsys):
    save_as_llama("base.kld", REFERENCE, LABELS)
    save_as_llama("other.kld", MODEL, LABELS[::-1])
    assert_refused(capsys, ["other.kld", "base.kld"], "other.kld: was made from another text")
    assert_refused(capsys, ["model.npy", "base.kld", "--labels", "labels.npy"], "its own labels")
    save_as_llama("other.kld", MODEL, LABELS + 51)
    assert_refused(capsys, ["model.npy", "other.kld"], "other.kld: has", "must be in [0, 51)")
    whole = Path("base.kld").read_bytes()
    for content, words in [
        (whole[:-2], f"has {len(whole) - 2:,} bytes"),
        (whole[:12], "within its header"),
        (whole[:8] + struct.pack("<3i", *[2**31 - 1] * 3) + whole[20:], "n_ctx 2,147,483,647"),
        (whole[:8] + struct.pack("<3i", 16, -51, 3) + whole[20:], "n_vocab -51"),
    ]:
        Path("base.kld").write_bytes(content)
        assert_refused(capsys, ["model.npy", "base.kld"], "base.kld:", words)


@pytest.mark.parametrize("depth", [16, 24])
@pytest.mark.parametrize(
    ("pair", "floored"),
    [(("model.npy", "base.kld"), "target_perplexity"), (("base.kld", "model.npy"), "perplexity")],
)
def test_a_model_equals_its_own_file(pair, floored, depth, capsys):
    np.save("model", STEEP)
    save_as_llama("base.kld", STEEP, LABELS, depth)
    summary = summary_of(*pair)
    count = np.sum(STEEP.max(-1) - of_labels(STEEP) > depth)
    assert count > 4
    assert summary["floored_labels"] == {floored: count}
    assert summary["perplexity_ratio"]["mean"] == pytest.approx(1, abs=2e-4)
    assert summary["delta_p"]["rms"] < 2e-4
    printed = capsys.readouterr().out
    assert float(printed.split(">= ")[1].split()[0]) == pytest.approx(
        summary[floored]["mean"], 1e-4
    )
    assert f"floors {count} labels" in " ".join(printed.split())


def test_files_with_different_floors():
    save_as_llama("16.kld", STEEP, LABELS, 16)
    save_as_llama("24.kld", STEEP, LABELS, 24)
    assert summary_of("16.kld", "24.kld")["perplexity_ratio"]["mean"] == pytest.approx(1, abs=2e-4)


@pytest.mark.parametrize("span", [10, 15.99, 20])
def test_a_row_that_is_not_floored_is_left_alone(span):
    reference = np.zeros((3, 7, 51), np.float32)
    np.put_along_axis(reference, LABELS[..., None], -span, -1)
    save_as_llama("base.kld", reference, LABELS, 24)
    np.save("model", 2 * reference)
    summary = summary_of("model.npy", "base.kld")
    assert "floored_labels" not in summary
    assert np.log(summary["perplexity_ratio"]["mean"]) == pytest.approx(span, abs=1e-3)


def test_a_floor_does_not_hide_a_label_that_the_model_rules_out():
    model = STEEP.copy()
    model[1, np.arange(7), LABELS[1]] = -np.inf
    np.save("model", model)
    save_as_llama("base.kld", STEEP, LABELS)
    assert summary_of("model.npy", "base.kld", status=1)["perplexity_ratio"]["mean"] is None


def test_chunks_are_the_sequences_of_flat_rows():
    np.save("model", MODEL.reshape(21, -1))
    np.save("where", LABELS.ravel() > 9)
    save_as_llama("base.kld", REFERENCE, LABELS)
    summary = summary_of("model.npy", "base.kld", "--where", "where.npy", "--rows", "rows.npz")
    expected = ao.compare_logits(MODEL, REFERENCE, where=LABELS > 9)
    assert summary["kl"]["sem"] == pytest.approx(expected.summary()["kl"]["sem"], rel=0.01)
    with np.load("rows.npz") as saved:
        assert saved["positions"].tolist() == expected.positions.tolist()


def test_the_first_classes_of_a_file_are_renormalised():
    save_as_llama("base.kld", np.pad(REFERENCE, [(0, 0), (0, 0), (0, 3)], "maximum"), LABELS)
    summary = summary_of("model.npy", "base.kld", "--classes", 51)
    expected = ao.compare_logits(MODEL, REFERENCE, LABELS).summary()
    for key in "kl", "target_perplexity":
        assert summary[key]["mean"] == pytest.approx(expected[key]["mean"], rel=1e-3)


def test_a_floor_favours_no_model():
    np.save("model", STEEP)
    np.save("reference", 1.1 * STEEP)
    save_as_llama("same.kld", STEEP, LABELS)
    _, second = summary_of(["model.npy", "same.kld"], "reference.npy")["models"]
    assert second["versus_best"]["nll"]["mean"] == pytest.approx(0, abs=2e-4)
