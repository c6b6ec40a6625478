"""Labels, and what is particular to cross-entropy and entropy."""

import numpy as np
import pytest
import scipy.special
import scipy.stats

from ascend_ops import backward, cross_entropy_with_logits, entropy_with_logits
from tests.support.arrays import INTEGERS, normal
from tests.support.checks import assert_same_bits

LOGITS = normal((2, 3, 5), np.float32)
LABELS = np.array([[0, 4, 2], [1, 1, 3]])


def test_entropy_is_scipys():
    logits = normal((6, 300), scale=3)
    expected = scipy.stats.entropy(scipy.special.softmax(logits / 2, -1), axis=-1)
    np.testing.assert_allclose(entropy_with_logits(logits, "none", temperature=2), expected, 1e-13)


def test_certain_and_impossible_rows():
    logits = np.array([[3, -np.inf], [3, -np.inf], [7, 7]])
    assert_same_bits(cross_entropy_with_logits(logits, [0, 1, 1], "none"), [0, np.inf, np.log(2)])
    assert_same_bits(entropy_with_logits(logits, "none"), [0, 0, np.log(2)])
    for smoothing in 0.1, 1:
        smoothed = cross_entropy_with_logits(logits, [0, 1, 1], "none", label_smoothing=smoothing)
        assert_same_bits(smoothed, [np.inf, np.inf, np.log(2)])
    gradient = backward(cross_entropy_with_logits, 1, logits, [0, 1, 1], "sum")["logits"]
    np.testing.assert_array_equal(gradient, [[0, 0], [1, -1], [0.5, -0.5]])


def test_the_gradient_of_a_near_certain_label_keeps_its_digits():
    gradient = backward(cross_entropy_with_logits, 1, np.float32([0, -25]), 0)["logits"]
    np.testing.assert_allclose(gradient, [-np.exp(-25), np.exp(-25)], rtol=1e-6)


def test_rows_with_no_classes():
    assert np.isnan(entropy_with_logits(np.zeros((2, 0)), "none")).all()
    assert cross_entropy_with_logits(np.zeros((2, 0)), [-100, -100], "sum") == 0
    with pytest.raises(ValueError, match=r"\[0, 0\)"):
        cross_entropy_with_logits(np.zeros((2, 0)), [0, 0])


@pytest.mark.parametrize("dtype", [*INTEGERS, np.float16, np.float64, ">i4"])
def test_labels_of_any_dtype(dtype):
    for labels in LABELS.astype(dtype), LABELS.astype(dtype).tolist():
        assert_same_bits(
            cross_entropy_with_logits(LOGITS, labels, "none"),
            cross_entropy_with_logits(LOGITS, LABELS, "none"),
        )


@pytest.mark.parametrize("reduction", ["none", "mean", "sum"])
@pytest.mark.parametrize("ignored", [-100, 1, 2**40])
def test_an_ignored_label_is_as_if_outside_where(ignored, reduction):
    labels, where = np.where(LABELS == 1, ignored, LABELS), np.array([1, 0, 1])
    ignoring = (LOGITS, labels, reduction), {"ignore_index": ignored, "where": where}
    masking = (LOGITS, LABELS, reduction), {"where": (LABELS != 1) * where}
    assert_same_bits(*(cross_entropy_with_logits(*a, **k) for a, k in (ignoring, masking)))
    assert_same_bits(
        *(backward(cross_entropy_with_logits, 2, *a, **k)["logits"] for a, k in (ignoring, masking))
    )


@pytest.mark.parametrize(
    ("label", "options", "message"),
    [
        (5, {}, r"labels has the class 5 at position \(1, 2\); it must be in \[0, 5\)"),
        (-1, {}, "class -1 at"),
        (-100, {"ignore_index": None}, "class -100 at"),
        (2.5, {}, r"2.5 at position \(1, 2\)"),
        (np.nan, {}, "nan at"),
        (0, {"label_smoothing": 1.5}, "label_smoothing must be from 0 to 1, not 1.5"),
        (0, {"label_smoothing": np.nan}, "label_smoothing must be from 0 to 1, not nan"),
    ],
)
def test_bad_values_write_nothing(label, options, message):
    labels, out = [[0, 4, 2], [1, 1, label]], np.full((2, 3), 9.0)
    with pytest.raises(ValueError, match=message):
        cross_entropy_with_logits(LOGITS, labels, "none", out=out, **options)
    assert np.all(out == 9)
    with pytest.raises(ValueError, match=message):
        backward(cross_entropy_with_logits, 1, LOGITS, labels, **options)


def test_the_first_bad_label_in_a_row_that_counts_is_named(threads):
    threads(3)
    labels = np.zeros(300_000, np.uint64)
    labels[[7, 150_001, 299_000]] = 2**64 - 100, 2**63, 3
    logits = np.broadcast_to(np.float32([1, 2]), (300_000, 2))
    with pytest.raises(ValueError, match=rf"{2**63} at position \(150001,\)"):
        cross_entropy_with_logits(logits, labels, where=np.arange(300_000) != 7)
    with pytest.raises(ValueError, match=r"at position \(7,\)"):
        cross_entropy_with_logits(logits, labels)


@pytest.mark.parametrize("labels", [0, [0, 1, 2], LABELS[..., None], LOGITS, LABELS.T])
def test_labels_do_not_broadcast(labels):
    with pytest.raises(ValueError, match=r"labels has shape .* in the shape \(2, 3\)"):
        cross_entropy_with_logits(LOGITS, labels)


def test_bad_types():
    with pytest.raises(TypeError, match="labels must be"):
        cross_entropy_with_logits(LOGITS, None)
    with pytest.raises(TypeError, match="ignore_index must be"):
        cross_entropy_with_logits(LOGITS, LABELS, ignore_index=1.0)
