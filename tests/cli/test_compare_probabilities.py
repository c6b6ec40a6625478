"""`ascend-ops compare` refuses probabilities in place of logits, and no logits."""

import numpy as np
import pytest
from scipy.special import log_softmax, softmax

from ascend_ops._logit_files import comparing, plausibility
from tests.support.arrays import each_float
from tests.support.logit_files import MODEL, assert_refused, save_parts, summary_of

pytestmark = pytest.mark.usefixtures("_in_a_folder")

LOGITS = MODEL.reshape(21, -1)
PROBABILITIES = softmax(LOGITS, -1)
TWICE = ["model.npy"] * 2


def with_rows(values, count, row):
    changed = values.copy()
    changed[:count] = row
    return changed


@each_float
def test_any_dtype(dtype, capsys):
    np.save("model", PROBABILITIES.astype(dtype))
    np.save("logits", LOGITS)
    for pair in ["model.npy", "logits.npy"], ["logits.npy", "model.npy"]:
        assert_refused(capsys, pair, "model.npy: holds probabilities")


REFUSED = {
    "one odd row": with_rows(PROBABILITIES, 1, LOGITS[0]),
    **{f"mostly {x}": with_rows(PROBABILITIES, 19, x) for x in (0, -100, -np.inf, np.nan)},
    "the top 3, in place": PROBABILITIES * (np.sort(LOGITS)[:, -3:-2] <= LOGITS),
    "the top 8": np.sort(PROBABILITIES)[:, -8:],
    "the first classes": PROBABILITIES[:, :20],
    "two classes": softmax(LOGITS[:, :2], -1),
}
ACCEPTED = {
    "one row of probabilities": with_rows(LOGITS, 1, PROBABILITIES[0]),
    "mostly zeros": with_rows(LOGITS, 19, 0),
    "all zeros": 0 * LOGITS,
    "log-probabilities": log_softmax(LOGITS, -1),
    "cosines": np.abs(np.cos(LOGITS)),
    "a few small ones": np.abs(LOGITS[:, :3]) / 20,
    "masked first classes": np.where(np.arange(51) < 30, -np.inf, LOGITS),
}


@pytest.mark.parametrize("batch", [1, 2**20])
@pytest.mark.parametrize("name", [*REFUSED, *ACCEPTED])
def test_most_rows_decide(name, batch, capsys, monkeypatch):
    monkeypatch.setattr(comparing, "_BATCH_ELEMENTS", batch)
    np.save("model", (REFUSED | ACCEPTED)[name])
    if name in REFUSED:
        assert_refused(capsys, TWICE, "holds probabilities")
    else:
        assert summary_of(*TWICE)["rows"] == 21


def test_one_file_of_a_folder_is_refused_unless_chance_explains_it(capsys):
    save_parts("many", [LOGITS, PROBABILITIES[:2], LOGITS])
    assert_refused(capsys, ["many", "many"], "1.npy: holds probabilities")
    save_parts("few", [np.array([[0.25, 0.75]]), np.array([[2.0, 3.0]])])
    assert summary_of("few", "few")["rows"] == 2
    assert_refused(capsys, ["few/0.npy"] * 2, "holds probabilities")


def test_a_large_file_is_refused_before_its_end(capsys, monkeypatch):
    sizes, count = [], plausibility._lead_of_probabilities
    monkeypatch.setattr(
        plausibility, "_lead_of_probabilities", lambda rows: sizes.append(len(rows)) or count(rows)
    )
    monkeypatch.setattr(comparing, "_MOST_BATCH_ROWS", 1000)
    np.save("model", np.tile(PROBABILITIES, (200, 1)))
    assert_refused(capsys, TWICE, "holds probabilities")
    assert sum(sizes) <= 1000
