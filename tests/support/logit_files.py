"""Runs `ascend-ops compare`, and writes the files that it reads."""

import json
import struct
from pathlib import Path

import numpy as np
import pytest
from scipy.special import log_softmax

from ascend_ops._cli import main
from tests.support.arrays import normal

REFERENCE = normal((3, 7, 51), np.float32, scale=2)
MODEL = REFERENCE + normal(REFERENCE.shape, np.float32, seed=1, scale=0.3)
LABELS = np.random.default_rng(0).integers(51, size=(3, 7))


def language_model(sequences, length, classes, seed=0):
    """Return logits, and a text in which token t + 1 was drawn from row t."""
    rng = np.random.default_rng(seed)
    logits = rng.normal(0, 3, (sequences, length, classes)).astype(np.float32)
    drawn = (logits + rng.gumbel(size=logits.shape)).argmax(-1)
    return logits, np.c_[np.zeros(sequences, int), drawn]


def compare(model="model.npy", reference="reference.npy", *options):
    models = model if isinstance(model, list) else [model]
    return main(["compare", *map(str, [*models, "--reference", reference, *options])])


def summary_of(model="model.npy", reference="reference.npy", *options, status=0):
    assert compare(model, reference, *options, "--json", "summary.json") == status
    summary = json.loads(Path("summary.json").read_text(), parse_constant=pytest.fail)
    assert summary.pop("format") == 1
    return summary


def assert_refused(capsys, arguments, *words):
    assert compare(*arguments, "--json", "refused.json") == 2
    printed = capsys.readouterr().err
    assert printed.count("\n") == 1
    assert [word for word in words if word not in printed] == [], printed
    assert not Path("refused.json").exists()


def save_parts(folder, parts):
    Path(folder).mkdir()
    for number, part in enumerate(parts):
        np.save(f"{folder}/{number}.npy", part)


def save_as_llama(path, logits, labels, depth=16):
    """Return the log-probabilities that the file holds. A chunk has `labels` in its second half."""
    chunks, rows, classes = logits.shape
    log_probs = log_softmax(logits.astype(float), -1)
    tops = log_probs.max(-1, keepdims=True)
    low = np.maximum(log_probs.min(-1, keepdims=True), tops - depth).astype("<f4")
    scale = ((tops - low) / 65535).astype("<f4")
    steps = np.rint((log_probs - low).clip(0) / scale).astype("<u2")
    tokens = np.c_[np.zeros((chunks, rows + 2)), labels].astype("<i4")
    parts = [scale.view("<u2"), low.view("<u2"), steps, steps[..., : classes % 2]]
    header = b"_logits_" + struct.pack("<3i", tokens.shape[1], classes, chunks)
    Path(path).write_bytes(header + tokens.tobytes() + np.concatenate(parts, -1).tobytes())
    return steps * scale.astype(float) + low
