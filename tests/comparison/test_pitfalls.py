"""It notices rounded logits, unshifted labels, and inputs that do not belong together."""

import ml_dtypes
import numpy as np
import pytest
from scipy.special import softmax

import ascend_ops as ao
from tests.support.arrays import each_layout, normal
from tests.support.logit_files import language_model

LOGITS, TOKENS = language_model(8, 100, 500)


@pytest.mark.parametrize("dtype", [ao.bfloat16, np.float16, ">f2", ml_dtypes.float8_e4m3fn])
def test_the_estimate_is_the_kl_that_rounding_adds(dtype):
    exact = LOGITS if dtype is ml_dtypes.float8_e4m3fn else LOGITS - 100  # as GPT-2's are
    one_side = ao.compare_logits(exact.astype(dtype), exact)
    both_sides = ao.compare_logits(exact.astype(dtype), (exact + 0.3 + LOGITS / 1e4).astype(dtype))
    estimate = one_side.summary()["rounding_kl"]
    assert estimate == pytest.approx(one_side.kl.mean(), rel=0.15)
    assert both_sides.summary()["rounding_kl"] == pytest.approx(2 * estimate, rel=0.1)
    assert f"from rounding, about {estimate:.2g}" in " ".join(str(one_side).split())
    assert "save them in float32" in " ".join(str(one_side).split())


@pytest.mark.parametrize("dtype", [ao.bfloat16, np.float16])
def test_the_estimate_of_a_few_long_rows_is_the_formula(dtype):
    rounded = normal((3, 50_000), scale=2).astype(dtype)
    x = rounded.astype(float)
    p, ulps = softmax(x, -1), 2 ** np.floor(np.log2(np.abs(x))) * float(ml_dtypes.finfo(dtype).eps)
    expected = (p * (1 - p) * ulps**2).sum(-1).mean() / 24
    found = ao.compare_logits(rounded, x + 0.1).summary()
    assert found["rounding_kl"] == pytest.approx(expected, 1e-5)


@pytest.mark.parametrize("half", [ao.bfloat16, np.float16])
@pytest.mark.parametrize("wide", [np.float32, ">f8"])
def test_rounding_shows_after_widening(half, wide):
    rounded = LOGITS.astype(half)
    found = ao.compare_logits(rounded.astype(wide), LOGITS).summary()
    assert found["rounding_kl"] == ao.compare_logits(rounded, LOGITS).summary()["rounding_kl"]
    assert "rounding_kl" not in ao.compare_logits(LOGITS.round(), LOGITS).summary()


def test_wider_types_have_no_estimate_and_dilute_one():
    exact = ao.compare_logits(LOGITS, LOGITS.astype(float))
    rounded = ao.compare_logits(LOGITS, LOGITS.astype(ao.bfloat16))
    assert "rounding_kl" not in exact.summary()
    halved = (exact + rounded).summary()["rounding_kl"]
    assert halved == pytest.approx(rounded.summary()["rounding_kl"] / 2, rel=0.01)


@pytest.mark.parametrize("masked", [-np.inf, ml_dtypes.finfo(ao.bfloat16).min])
def test_masked_classes_and_rows_add_no_rounding(masked):
    rounded = LOGITS.astype(ao.bfloat16)
    padded = np.full((8, 100, 501), masked, ao.bfloat16)
    padded[..., :500] = rounded
    padded[:, 3:, :500] *= 50
    found = ao.compare_logits(padded, padded, where=np.arange(100) < 3).summary()
    expected = ao.compare_logits(rounded[:, :3], rounded[:, :3]).summary()
    assert found["rounding_kl"] == pytest.approx(expected["rounding_kl"])


@pytest.mark.parametrize(
    ("logits", "labels", "offset", "words"),
    [
        (LOGITS, TOKENS[:, :-1], 1, "unshifted"),
        (LOGITS.reshape(800, -1), TOKENS[:, :-1].ravel(), 1, "unshifted"),
        (LOGITS, np.where(np.arange(100) < 90, -100, TOKENS[:, :-1]), 1, "unshifted"),
        (LOGITS[:, :-1], TOKENS[:, 2:], -1, "shifted once too often"),
    ],
)
def test_misplaced_labels_are_reported_first(logits, labels, offset, words):
    found = ao.compare_logits(logits / 2, logits, labels)
    assert found.summary()["label_shift"]["offset"] == offset
    assert str(found).startswith(f"The labels look {words}")


def test_right_labels_and_random_ones_are_not():
    rng = np.random.default_rng(0)
    assert "label_shift" not in ao.compare_logits(LOGITS, LOGITS, TOKENS[:, 1:]).summary()
    for rows in [*range(1, 100)]:
        labels = rng.integers(500, size=rows)
        assert "label_shift" not in ao.compare_logits(*[LOGITS[0, :rows]] * 2, labels).summary()


def findings(*args, **options):
    summary = ao.compare_logits(*args, **options).summary()
    return summary["rounding_kl"], summary["label_shift"]


HALF, UNSHIFTED = LOGITS[:2].astype(np.float16), TOKENS[:2, :-1]


@each_layout
def test_any_layout_and_axis(layout):
    moved = layout(np.moveaxis(HALF, -1, 1))
    assert findings(moved, moved, layout(UNSHIFTED), axis=1) == findings(HALF, HALF, UNSHIFTED)


def test_a_nan_in_the_reference_is_laid_at_its_door():
    spoilt = LOGITS.copy()
    spoilt[3, 4, 5] = np.nan
    assert "The reference's own logits give NaN" in str(ao.compare_logits(LOGITS, spoilt))
    assert "reference's own" not in str(ao.compare_logits(spoilt, LOGITS))


def test_rows_that_are_out_of_step_are_called_out():
    assert "are they the same rows" in str(ao.compare_logits(LOGITS[:, 1:], LOGITS[:, :-1]))
    assert "are they the same rows" not in str(ao.compare_logits(LOGITS.round(), LOGITS))


def test_versus_tells_references_apart_without_labels():
    one, other = (ao.compare_logits(each.round(), each) for each in (LOGITS[:4], LOGITS[4:]))
    with pytest.raises(ValueError, match="their references have different top classes in 8 of"):
        one.versus(other)
    in_batches = sum(ao.compare_logits(each, each.astype(ao.bfloat16)) for each in LOGITS[:4, None])
    assert one.versus(in_batches)["kl"]["mean"] > 0


def test_a_last_axis_of_one_does_not_hide_the_sequences():
    stacked = LOGITS[:, :, None]
    found, expected = (ao.compare_logits(each.round(), each) for each in (stacked, LOGITS))
    assert found.summary() == expected.summary()


def test_two_rows_that_agree_are_no_proof():
    reference = np.float32([[1, 0], [1, 0]])
    wrong, right = (ao.compare_logits(each, reference) for each in (-reference, reference))
    assert wrong.versus(right)["same_top"] == {"mean": -1, "sem": 0, "p": 0.5}
