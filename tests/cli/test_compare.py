"""`ascend-ops compare` on the files that need no optional library."""

import os
import sys
import tempfile
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest

import ascend_ops as ao
from ascend_ops._logit_files import by_class, formats
from ascend_ops._logit_files import comparing as command
from tests.support.arrays import coin_flips, each_float
from tests.support.logit_files import (
    LABELS,
    MODEL,
    REFERENCE,
    assert_refused,
    compare,
    language_model,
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
@pytest.mark.parametrize("in_memory", [1, 110, 2**22])
def test_any_dtype_and_order(dtype, in_memory, monkeypatch):
    monkeypatch.setattr(by_class, "ELEMENTS_IN_MEMORY", in_memory)
    model = MODEL.astype(dtype)
    np.save("model", np.asfortranarray(model))
    np.save("reference", REFERENCE.reshape(21, -1).astype(">f4", "F"))
    assert summary_of() == ao.compare_logits(model, REFERENCE).summary()


def test_fortran_order_without_room_for_a_copy(capsys, monkeypatch):
    monkeypatch.setattr(by_class, "ELEMENTS_IN_MEMORY", 110)
    monkeypatch.setattr(tempfile, "tempdir", "missing")
    np.save("model", np.asfortranarray(MODEL))
    assert_refused(capsys, WITH_LABELS, "model.npy: is in Fortran order", "TMPDIR")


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


@pytest.mark.parametrize(("value", "kind"), [(np.nan, "NaN"), (-np.inf, "infinite")])
def test_a_row_that_is_not_finite_fails_the_command(value, kind, capsys):
    model = MODEL.copy()
    model[1, 2:4, 0] = value
    np.save("model", model)
    assert summary_of(status=1)["kl"]["mean"] is None
    lines = capsys.readouterr().out.splitlines()
    assert lines[0].startswith(f"The KL is {kind} in 2 rows")
    assert [line[:6] for line in lines if line.startswith("(")][:2] == ["(1, 2)", "(1, 3)"]


def test_rows_are_saved_with_their_positions(capsys):
    np.save("where", LABELS > 9)
    np.save("model", MODEL.reshape(21, -1))
    assert compare(*WITH_LABELS, "--where", "where.npy", "--rows", "rows.npz") == 0
    expected = ao.compare_logits(MODEL, REFERENCE, LABELS, where=LABELS > 9)
    with np.load("rows.npz") as saved:
        assert {*saved} == {"kl", "reverse_kl", "same_top", "nll", "target_nll", "positions"}
        for name, array in saved.items():
            np.testing.assert_array_equal(array, getattr(expected, name), strict=True)
    Path("rows.npz").chmod(0o400)
    for path, words in [
        ("model.npy", "one of the inputs"),
        ("refused.json", "the file of --json too"),
        ("rows.npz", "read-only"),
        ("rows.txt", "must end in .npz"),
    ]:
        assert_refused(capsys, [*WITH_LABELS, "--rows", path], words)


def test_padded_vocabularies(capsys):
    np.save("model", np.pad(MODEL, [(0, 0), (0, 0), (0, 13)], constant_values=np.nan))
    np.save("reference", np.pad(REFERENCE, [(0, 0), (0, 0), (0, 1)], constant_values=99))
    found = summary_of(*WITH_LABELS, "--classes", 51)
    assert found.pop("note").startswith("Only the first 51 classes")
    assert found == EXPECTED.summary()
    assert_refused(capsys, WITH_LABELS, "vocabulary of 64", "one of 52", "--classes 52")
    for count in 53, 0, -1:
        assert_refused(capsys, [*WITH_LABELS, "--classes", count], "from 1 to 52", f"got {count}")
    assert_refused(capsys, [*WITH_LABELS, "--classes", 9], "labels.npy: has", "[0, 9)")


@pytest.mark.parametrize("batch", [1, 2**12, 2**20])
def test_rounding_and_unshifted_labels_are_found_however_the_rows_are_cut(batch, monkeypatch):
    monkeypatch.setattr(command, "_BATCH_ELEMENTS", batch)
    reference, tokens = language_model(6, 50, 1000)
    model, where = (reference + 0.5).astype(np.float16), coin_flips((6, 50))
    for name, array in {"model": model, "reference": reference, "labels": tokens[:, :-1]}.items():
        np.save(name, array)
    np.save("where", where)
    expected = ao.compare_logits(model, reference, tokens[:, :-1], where=where).summary()
    assert {"rounding_kl", "label_shift"} <= expected.keys()
    assert summary_of(*WITH_LABELS, "--where", "where.npy") == expected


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


@pytest.mark.parametrize(("inside", "outside"), [(0, -10_000), (1, 2)])
def test_an_additive_mask_and_weights_are_refused(inside, outside, capsys):
    np.save("where", np.where(LABELS > 9, inside, outside))
    words = f"where.npy: has {outside} at", "additive mask"
    assert_refused(capsys, [*WITH_LABELS, "--where", "where.npy"], *words)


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


def test_an_error_that_names_no_file_keeps_its_own_message(monkeypatch):
    monkeypatch.setattr(command, "measure", lambda *_, **__: int("unforeseen"))
    with pytest.raises(ValueError, match="unforeseen"):
        compare(*WITH_LABELS)


def test_a_format_needs_one_entry(monkeypatch):
    def in_text(path, key):
        rows = np.loadtxt(path, np.float32)
        return [lambda: formats.OpenTensor(rows.shape, rows.__getitem__)]

    monkeypatch.setitem(formats.FORMATS, ".txt", in_text)
    Path("texts").mkdir()
    np.savetxt("texts/model.txt", MODEL.reshape(21, -1))
    for model in "texts", "texts/model.txt":
        assert summary_of(model, *WITH_LABELS[1:]) == EXPECTED.summary()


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


@linux_only
@pytest.mark.memory
@isolated
def test_large_files_are_streamed_in_either_order():
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for name, is_fortran in ("model.npy", True), ("reference.npy", False):
            np.lib.format.open_memmap(name, "w+", np.float32, (5, 128, 2**16), is_fortran)
        growth, status = growth_during(compare)
        assert (status, growth < 100 * MIB) == (0, True)
