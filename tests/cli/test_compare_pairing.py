"""`ascend-ops compare` pairs the right rows of inputs that were cut differently, or refuses."""

import numpy as np
import pytest

from tests.support.arrays import normal
from tests.support.logit_files import assert_refused, save_parts, summary_of

pytestmark = pytest.mark.usefixtures("_in_a_folder")

BATCH = normal((4, 20, 3), scale=3)
FLAT = BATCH.reshape(80, 3)
STEPS = [*BATCH.swapaxes(0, 1)]
IN_ORDER = {
    "whole": [BATCH],
    "halves": np.split(BATCH, 2),
    "three and one": np.split(BATCH, [3]),
    "sequences": [*BATCH],
    "batches of one": [*BATCH[:, None], BATCH[:0]],
}
ALONG_THE_SEQUENCES = {
    "halves": np.split(BATCH, 2, 1),
    "12 and 8": np.split(BATCH, [12], 1),
    "steps": STEPS,
    "steps with their axis": np.split(BATCH, 20, 1),
    "a prompt, then steps": [BATCH[:, :12], *STEPS[12:]],
}


def each(name, cuts):
    return pytest.mark.parametrize(name, cuts.values(), ids=cuts)


@pytest.mark.parametrize(
    ("model", "reference"),
    [
        *((parts, np.split(BATCH, [1, 3])) for parts in IN_ORDER.values()),
        *((parts, parts) for parts in ALONG_THE_SEQUENCES.values()),
        (STEPS, np.split(BATCH, 20, 1)),
        ([*BATCH], [BATCH[:, None]]),
        (np.split(FLAT[None], [5, 14], 1), [FLAT]),
        (np.split(FLAT[None], 4, 1), [FLAT[None]]),
        ([FLAT[:20].reshape(2, 10, 3), FLAT[20:].reshape(2, 30, 3)], [FLAT]),
        ([*FLAT], [BATCH]),
    ],
)
def test_parts_that_pair(model, reference):
    save_parts("model", model)
    save_parts("reference", reference)
    summary = summary_of("model", "reference")
    assert (summary["rows"], summary["kl"]["max"]) == (80, 0)


@each("other", IN_ORDER)
@each("parts", ALONG_THE_SEQUENCES)
def test_parts_that_were_cut_along_the_sequences_are_refused(parts, other, capsys):
    save_parts("model", parts)
    save_parts("reference", other)
    words = str(parts[0].shape), str(other[0].shape), "flat rows"
    assert_refused(capsys, ["model", "reference"], *words)


def test_folders_of_like_files_must_agree_in_shape(capsys):
    save_parts("model", [BATCH] * 2)
    save_parts("reference", [BATCH.swapaxes(0, 1)] * 2)
    assert_refused(capsys, ["model", "reference"], "0.npy: has shape (20, 4, 3)")


@each("parts", IN_ORDER)
def test_labels_and_masks_may_have_a_last_axis_of_one(parts):
    save_parts("model", parts)
    labels = BATCH.argmax(-1)
    summaries = []
    for shape in (4, 20), (4, 20, 1):
        np.save("labels", labels.reshape(shape))
        np.save("where", labels.reshape(shape) > 0)
        summaries += [
            summary_of("model", "model", "--labels", "labels.npy", "--where", "where.npy")
        ]
    assert summaries[0] == summaries[1]


def test_a_column_of_labels_is_flat_rows(capsys):
    np.save("model", FLAT)
    np.save("labels", np.zeros((80, 1), int))
    summary_of("model.npy", "model.npy", "--labels", "labels.npy")
    assert "20 blocks" in capsys.readouterr().out


@pytest.mark.parametrize("shape", [(20, 4), (20, 4, 1)])
@each("parts", IN_ORDER)
def test_transposed_labels_are_refused(parts, shape, capsys):
    save_parts("model", parts)
    np.save("labels", np.zeros(shape, int))
    assert_refused(capsys, ["model", "model", "--labels", "labels.npy"], str(shape))
