"""`ascend-ops compare` on the files that need no optional library."""

import os
import struct
import sys
import tempfile
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
from scipy.special import log_softmax, softmax

import ascend_ops as ao
from ascend_ops._logit_files import comparing as command
from tests.support.arrays import FLOATS, coin_flips, each_float
from tests.support.logit_files import (
    LABELS,
    MODEL,
    REFERENCE,
    assert_refused,
    compare,
    save_as_llama,
    summary_of,
)
from tests.support.memory import MIB, growth_during
from tests.support.processes import IS_WINDOWS, isolated, linux_only

EXPECTED = ao.compare_logits(MODEL, REFERENCE, LABELS)
FLOAT8S = [ml_dtypes.float8_e4m3fn, ml_dtypes.float8_e5m2]
WITH_LABELS = "model.npy", "reference.npy", "--labels", "labels.npy"


@pytest.fixture(autouse=True)
def _files(_in_a_folder):
    for name, array in [("model", MODEL), ("reference", REFERENCE), ("labels", LABELS)]:
        np.save(name, array)


@pytest.mark.parametrize("batch", [1, 250, 2**21])
def test_it_prints_the_table_and_writes_the_summary(batch, capsys, monkeypatch):
    monkeypatch.setattr(command, "_BATCH_ELEMENTS", batch)
    assert summary_of(*WITH_LABELS) == EXPECTED.summary()
    assert capsys.readouterr() == (f"{EXPECTED}\n", "")


@each_float
def test_any_dtype_and_order(dtype):
    model = MODEL.astype(dtype)
    np.save("model", np.asfortranarray(model))
    np.save("reference", REFERENCE.astype(">f4"))
    expected = ao.compare_logits(model, REFERENCE).summary()
    assert summary_of()["kl"]["mean"] == pytest.approx(expected["kl"]["mean"], rel=1e-5)


@pytest.mark.parametrize("dtype", [np.int8, np.float32])
def test_labels_and_masks_may_be_flat_or_floats(dtype):
    where, labels = coin_flips((3, 7)), np.where(coin_flips((3, 7), seed=1), LABELS, -100)
    np.save("where", where.astype(dtype))
    np.save("labels", np.where(where, labels, 99).astype(dtype).ravel())
    expected = ao.compare_logits(MODEL, REFERENCE, labels, where=where).summary()
    assert summary_of(*WITH_LABELS, "--where", "where.npy") == expected


def test_folders_are_read_in_natural_order_however_they_are_cut():
    other = str(Path("b").absolute()) if IS_WINDOWS else "b:c"  # Either has a colon.
    for name, array, cuts in [("a", MODEL, range(2, 21, 2)), (other, REFERENCE, [0, 5])]:
        Path(name).mkdir()
        for number, part in enumerate(np.split(array.reshape(21, -1), cuts)):
            np.save(f"{name}/batch{number}.npy", part)
    Path("a/README.md").write_text("not logits")
    Path("a/._batch1.npy").write_text("left by macOS")
    assert summary_of("a", other, "--labels", "labels.npy") == EXPECTED.summary()


def test_rows_that_are_not_finite_are_reported(capsys):
    np.save("model", np.where(LABELS[..., None] == LABELS[0, 0], np.nan, MODEL))
    count = np.sum(LABELS[0, 0] == LABELS)
    assert summary_of()["non_finite"]["kl"] == {"nan": count, "inf": 0}
    assert f"The KL is NaN in {count} row" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("name", "array", "words"),
    [
        ("model", MODEL[..., :50], ["vocabulary of 50", "51"]),
        ("reference", REFERENCE.reshape(7, 3, 51), ["(7, 3, 51)", "(3, 7, 51)"]),
        ("reference", REFERENCE[:1], ["(1, 7, 51)"]),
        ("model", MODEL[:0], ["0 rows"]),
        ("model", np.float32(1), ["shape ()"]),
        ("model", MODEL.astype(complex), ["complex128"]),
        ("model", MODEL.astype(np.int8), ["holds int8", "logits are floats"]),
        ("reference", REFERENCE > 0, ["holds bool", "logits are floats"]),
        *(("model", softmax(MODEL, -1).astype(dtype), ["holds probabilities"]) for dtype in FLOATS),
        ("reference", softmax(REFERENCE, -1) * (LABELS > 9)[..., None], ["holds probabilities"]),
        *(("model", MODEL.astype(dtype), ["which kind", "safetensors"]) for dtype in FLOAT8S),
        ("labels", np.full((3, 7), -100), ["no row is left"]),
        ("model", MODEL.astype(object), ["no whole .npy"]),
        ("labels", LABELS.T, ["(7, 3)", "(3, 7, 51)"]),
        ("labels", LABELS.astype(str), ["<U"]),
        ("labels", np.where(np.eye(3, 7, 4)[::-1], 51, LABELS), ["51 at position (0, 6)"]),
        ("labels", LABELS + 0.5, ["whole number"]),
    ],
)
def test_bad_contents(name, array, words, capsys):
    np.save(name, array)
    assert_refused(capsys, WITH_LABELS, f"{name}.npy:", *words)


def test_folders_of_like_files_must_agree_in_shape(capsys):
    for name, array in [("a", MODEL), ("b", MODEL.transpose(1, 0, 2))]:
        Path(name).mkdir()
        for number in range(2):
            np.save(f"{name}/{number}.npy", array)
    assert_refused(capsys, ["a", "b"], "0.npy: has shape (7, 3, 51)")


@pytest.mark.parametrize(("inside", "outside"), [(0, -10_000), (1, 2)])
def test_an_additive_mask_and_weights_are_refused(inside, outside, capsys):
    np.save("where", np.where(LABELS > 9, inside, outside))
    words = f"where.npy: has {outside} at", "additive mask"
    assert_refused(capsys, [*WITH_LABELS, "--where", "where.npy"], *words)


def test_logits_that_are_all_positive_or_add_up_to_one_by_chance_are_read(capsys):
    save_parts("model", [np.array([[0.25, 0.75]]), np.array([[2.0, 3.0]])])
    assert summary_of("model", "model")["rows"] == 2
    assert_refused(capsys, ["model/0.npy"] * 2, "holds probabilities")


def save_parts(folder, parts):
    Path(folder).mkdir()
    for number, part in enumerate(parts):
        np.save(f"{folder}/{number}.npy", part)


def test_a_file_of_several_arrays_is_read_as_a_folder_is(capsys):
    for name, array in ("model", MODEL), ("labels", LABELS):
        with Path(f"{name}.npy").open("wb") as file:
            for part in array[:1], array[:0], np.asfortranarray(array[1:]):
                np.save(file, part)
    summary = summary_of(*WITH_LABELS)
    assert summary["rows"] == 21
    assert summary["perplexity"] == pytest.approx(EXPECTED.summary()["perplexity"], rel=1e-6)
    Path("model.npy").write_bytes(Path("model.npy").read_bytes()[:-1])
    assert_refused(capsys, WITH_LABELS, "model.npy: is no whole")


BATCH = np.arange(4 * 20 * 3.0).reshape(4, 20, 3) % 7 - 3
FLAT = BATCH.reshape(80, 3)


@pytest.mark.parametrize(
    ("model", "reference"),
    [
        (np.split(BATCH, [1, 3]), [BATCH]),
        ([*BATCH], [BATCH]),
        ([*BATCH[:, None]], np.split(BATCH, 2)),
        (np.split(FLAT[None], [5, 14], 1), [FLAT]),
        (np.split(FLAT[None], 4, 1), [FLAT[None]]),
        ([FLAT[:20].reshape(2, 10, 3), FLAT[20:].reshape(2, 30, 3)], [FLAT]),
        ([*FLAT], [BATCH]),
        ([BATCH[:, :10], BATCH[:, 10:]], [BATCH[:, :10], BATCH[:, 10:]]),
    ],
)
def test_parts_that_pair(model, reference):
    save_parts("model", model)
    save_parts("reference", reference)
    summary = summary_of("model", "reference")
    assert (summary["rows"], summary["kl"]["max"]) == (80, 0)


@pytest.mark.parametrize("other", [[BATCH], np.split(BATCH, 2), [*BATCH]])
@pytest.mark.parametrize(
    "parts", [np.split(BATCH, 2, 1), np.split(BATCH, 20, 1), [*BATCH.swapaxes(0, 1)]]
)
def test_parts_that_were_cut_along_the_sequences_are_refused(parts, other, capsys):
    save_parts("model", parts)
    save_parts("reference", other)
    assert_refused(capsys, ["model", "reference"], str(parts[0].shape), str(other[0].shape))


@pytest.mark.parametrize("parts", [np.split(BATCH, 2), [*BATCH], np.split(FLAT, [7])])
def test_transposed_labels_are_refused_beside_a_folder(parts, capsys):
    save_parts("model", parts)
    save_parts("reference", np.split(BATCH, 4))
    np.save("labels", np.zeros((20, 4), int))
    assert_refused(capsys, ["model", "reference", "--labels", "labels.npy"], "(20, 4)")


def test_a_closed_standard_output(monkeypatch):
    monkeypatch.setattr(sys, "stdout", None)
    assert summary_of()["rows"] == 21


def test_bad_files(capsys):
    whole = Path("model.npy").read_bytes()
    Path("empty").mkdir()
    Path("logits.csv").write_text("1,2")
    np.save("where", np.full((3, 7), 0.5))
    for arguments, words in [
        (["missing.npy", "reference.npy"], ["missing.npy: no such file"]),
        (["empty", "reference.npy"], ["empty: holds no"]),
        (["logits.csv", "reference.npy"], ["logits.csv: must be a .npy"]),
        (["model.npy:logits", "reference.npy"], ["leave out ':logits'"]),
        (["model.npy", "reference.npy", "--where", "where.npy"], ["where.npy: has 0.5 at"]),
        (["model.npy", "reference.npy", "--plot", "plot.txt"], ["plot.txt", ".png"]),
        (["model.npy", "reference.npy", "--plot", "nowhere/plot.png"], ["nowhere", "plot.png"]),
    ]:
        assert_refused(capsys, arguments, *words)
    absurd = whole.replace(b"(3, 7, 51), }" + b" " * 20, b"(3000000000000, 70000000000, 51)}")
    for content in whole[:-1], whole[:20], b"", absurd:
        Path("model.npy").write_bytes(content)
        assert_refused(capsys, ["model.npy", "reference.npy"], "model.npy: is no whole .npy file")


@pytest.mark.parametrize(
    ("library", "arguments", "extra"),
    [
        ("torch", ["model.pt", "reference.npy"], "torch"),
        ("safetensors", ["model.safetensors", "reference.npy"], "safetensors"),
        ("matplotlib.axes", ["model.npy", "reference.npy", "--plot", "plot.png"], "plot"),
    ],
)
def test_a_missing_library_names_its_extra(library, arguments, extra, capsys, monkeypatch):
    Path(arguments[0]).touch()
    monkeypatch.setitem(sys.modules, library, None)
    monkeypatch.delitem(sys.modules, "ascend_ops._comparison.plot", raising=False)
    assert_refused(capsys, arguments, f"pip install 'ascend_ops[{extra}]'")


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


@linux_only
@pytest.mark.memory
@isolated
def test_large_files_are_streamed():
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for name in "model.npy", "reference.npy":
            np.lib.format.open_memmap(name, "w+", np.float32, (1, 2**11, 2**16))
        growth, status = growth_during(compare)
        assert (status, growth < 100 * MIB) == (0, True)
