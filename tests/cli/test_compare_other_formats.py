"""`ascend-ops compare` on safetensors' and PyTorch's files, and its plot."""

import json
import struct
from fractions import Fraction
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

import ascend_ops as ao
from ascend_ops._logit_files import by_class
from tests.support.logit_files import LABELS, MODEL, REFERENCE, assert_refused, compare, summary_of

torch = pytest.importorskip("torch")
safetensors = pytest.importorskip("safetensors.torch")
matplotlib = pytest.importorskip("matplotlib")

pytestmark = pytest.mark.usefixtures("_in_a_folder")
SAVERS = {"safetensors": safetensors.save_file, "pt": torch.save}
each_format = pytest.mark.parametrize("suffix", SAVERS)


def tensors(dtype=torch.float32):
    return {
        "model": torch.tensor(MODEL).to(dtype),
        "the:reference": torch.tensor(REFERENCE).to(dtype),
        "labels": torch.tensor(LABELS),
        "mask": torch.tensor(LABELS > 9),
    }


@each_format
@pytest.mark.parametrize("dtype", ["float32", "bfloat16", "float16", "float8_e4m3fn"])
def test_tensors_are_picked_by_key(dtype, suffix):
    saved, path = tensors(getattr(torch, dtype)), f"all.{suffix}"
    SAVERS[suffix](saved, path)
    model, reference, labels, mask = (f"{path}:{key}" for key in saved)
    *arguments, where = saved.values()
    expected = ao.compare_logits(*arguments, where=where).summary()
    assert summary_of(model, reference, "--labels", labels, "--where", mask) == expected


def test_lone_nested_and_strided_tensors_and_folders():
    model = torch.tensor(MODEL.transpose(1, 0, 2).copy(), requires_grad=True).transpose(0, 1)
    torch.save(model, "lone.pt")
    torch.save({"step": 3, "outputs": [model, model + model]}, "nested.pt")
    Path("parts").mkdir()
    for number, part in enumerate(torch.tensor(REFERENCE)):
        safetensors.save_file({"logits": part}, f"parts/{number}.safetensors")
    expected = ao.compare_logits(MODEL, REFERENCE).summary()
    assert summary_of("lone.pt", "parts") == expected
    assert summary_of("nested.pt:outputs.0", "parts:logits") == expected


@each_format
def test_bad_files(suffix, capsys):
    path = Path(f"all.{suffix}")
    SAVERS[suffix](tensors(), path)
    assert_refused(capsys, [path, path], f"{path}: holds 4 tensors", "labels", "FILE:KEY")
    assert_refused(capsys, [f"{path}:other", path], "no tensor named 'other'")
    whole = path.read_bytes()
    for content in whole[:-30], whole[:100], b"", b"\xff" * 64:
        path.write_bytes(content)
        assert_refused(capsys, [f"{path}:model", path], f"{path}: is no whole")


def test_absurd_sizes(capsys):
    entry = {"dtype": "F32", "shape": [2**40, 2**20], "data_offsets": [0, 2**62]}
    header = json.dumps({"logits": entry}).encode()
    Path("huge.safetensors").write_bytes(struct.pack("<Q", len(header)) + header)
    assert_refused(capsys, ["huge.safetensors"] * 2, "huge.safetensors: is no whole")
    for shape in (2**40, 10), (1, 2**40), (2**20, 2**20):
        torch.save(torch.zeros(1).expand(shape), "huge.pt")
        assert_refused(capsys, ["huge.pt"] * 2, "huge.pt: has")


def test_a_pickle_of_anything_else_is_not_loaded(capsys):
    torch.save({"logits": torch.ones(2, 2), "other": Fraction(1, 2)}, "objects.pt")
    assert_refused(capsys, ["objects.pt"] * 2, "objects.pt: holds what PyTorch cannot load")
    torch.save(torch.ones(2, 2).to_sparse(), "sparse.pt")
    assert_refused(capsys, ["sparse.pt"] * 2, "sparse.pt: its tensor must be a dense")


@pytest.mark.parametrize(
    ("suffix", "start"), [("png", b"\x89PNG"), ("svg", b"<?xml"), ("PDF", b"%PDF")]
)
def test_the_plot_is_written(suffix, start):
    np.save("model", MODEL)
    np.save("reference", REFERENCE)
    assert compare("model.npy", "reference.npy", "--plot", f"plot.{suffix}") == 0
    assert Path(f"plot.{suffix}").read_bytes().startswith(start)


def test_the_plot_names_every_model_as_it_is():
    names = ["_first.npy", "$x^$ & $.npy"]
    for name, model in zip(names, (MODEL, 2 * MODEL), strict=True):
        np.save(name, model)
    np.save("reference", REFERENCE)
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        assert compare(names, "reference.npy", "--plot", "plot.svg") == 0
    texts = [*ElementTree.parse("plot.svg").getroot().itertext()]
    assert [text.split(": mean")[0] for text in texts if ": mean" in text] == names


def test_a_large_transposed_tensor(monkeypatch):
    monkeypatch.setattr(by_class, "ELEMENTS_IN_MEMORY", 110)
    torch.save(torch.tensor(MODEL.T.copy()).permute(2, 1, 0), "model.pt")
    np.save("reference", REFERENCE)
    assert summary_of("model.pt") == ao.compare_logits(MODEL, REFERENCE).summary()


def test_several_saves_to_one_open_file_are_refused(capsys):
    with Path("model.pt").open("wb") as file:
        for part in MODEL:
            torch.save(torch.tensor(part), file)
    assert_refused(capsys, ["model.pt"] * 2, "model.pt: holds the output of several calls")
