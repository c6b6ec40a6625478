"""A report says what the failures share, and claims nothing of failures that share nothing."""

import numpy as np
import pytest

import ascend_ops as ao
from ascend_ops.testing import check
from tests.support.arrays import normal, uniform

P = uniform((300, 1000), np.float32)
RIGHT = ao.ndtri(P)
NOISE = normal(P.shape, np.float32, seed=5) * 0.01
POSITIONS = np.arange(P.size).reshape(P.shape)


def findings_in(report):
    return [line[2:] for line in str(report).splitlines() if line.startswith("- ")]


def findings(actual, p=P):
    return findings_in(check(ao.ndtri, actual, p))


@pytest.mark.parametrize(
    ("spoilt", "finding"),
    [
        (P.size - 5 <= POSITIONS, "all are among the last 5 elements"),
        (P.size - 1 == POSITIONS, "it is the last element"),
        (POSITIONS // 1000 == 17, "all are in one row: index 17 along axis 0"),
        (POSITIONS % 1000 == 3, "all are in one column: index 3 along axis 1"),
        (POSITIONS % 1000 >= 992, "all are in the last 8 columns along axis 1"),
        (POSITIONS % 64 == 63, "they repeat with a period of 64 elements, at offset 63"),
        (POSITIONS % 7 < 2, "they repeat with a period of 7 elements, at offsets 0 to 1"),
        (POSITIONS % 4096 > 4000, "they repeat with a period of 4,096 elements"),
        ((P > 0.25) & (P < 0.3), "p is in the range [0.25"),
        (abs(P - 0.5) > 0.4, "p is outside the range (0."),
    ],
)
def test_where_they_lie(spoilt, finding):
    assert any(line.startswith(finding) for line in findings(RIGHT + NOISE * spoilt))


@pytest.mark.parametrize(
    ("actual", "finding"),
    [
        (RIGHT * np.float32(0.75), "the values are 0.75 times those expected"),
        (np.abs(RIGHT), "each has the wrong sign"),
        (RIGHT + abs(NOISE), "the errors have one sign: each is too high"),
        (np.where(NOISE > 0.02, 0, RIGHT), "each holds 0"),
        (np.where(NOISE > 0.02, np.nan, RIGHT), "each holds a special value"),
        (RIGHT.astype(ao.bfloat16).astype(np.float32), "each is a bfloat16 value"),
    ],
)
def test_what_they_hold(actual, finding):
    assert any(line.startswith(finding) for line in findings(actual))


def test_special_inputs():
    p = np.where(NOISE > 0.02, np.nan, P)
    assert findings(np.nan_to_num(ao.ndtri(p)), p) == [
        "p holds a special value at each: nan",
        "a special value is lost: NaN was expected at each",
    ]


@pytest.mark.parametrize("count", [1, 2, 5, 30, 3000, 100_000])
def test_scattered_failures_share_nothing(count):
    spoilt = np.zeros(P.size, np.float32)
    spoilt[np.random.default_rng(count).choice(P.size, count, replace=False)] = 1
    assert findings(RIGHT + NOISE * spoilt.reshape(P.shape)) == []


@pytest.mark.parametrize("seed", range(8))
def test_scattered_rows_and_runs_have_no_period(seed):
    random = np.random.default_rng(seed)
    rows = np.isin(POSITIONS // 1000, random.choice(300, 3 + seed))
    runs = np.isin(POSITIONS // 16, random.choice(P.size // 16, 3 + seed))
    for spoilt in rows, runs:
        assert findings(RIGHT + NOISE * spoilt) == []


def test_one_exception_among_many_failures_voids_a_finding():
    actual = np.where(POSITIONS % 64 < 20, 0, RIGHT)
    assert len(findings(actual)) == 2
    actual.flat[64 * 1000 + 45] = 9
    assert findings(actual) == []


def test_a_factor_near_one_is_given_in_full():
    assert "the values are 1.0001 times those expected" in findings(RIGHT * np.float32(1.0001))


LOGITS, LABELS = normal((40, 50), np.float32), np.where(np.arange(40) % 7, np.arange(40), -100)
LOSS = ao.cross_entropy_with_logits


def test_noisy_losses_are_not_remarked_on():
    noisy = ao.entropy_with_logits(LOGITS, "none") + NOISE[0, :40]
    assert findings_in(check(ao.entropy_with_logits, noisy, LOGITS, "none")) == [
        "every element fails"
    ]


def test_the_labels_column_and_ignored_rows_are_known():
    arguments = LOSS, 1, LOGITS, LABELS
    gradient = ao.backward(*arguments)["logits"]
    is_ignored = LABELS == -100
    for spoilt, finding in [
        (ao.one_hot(LABELS, 50), "all are in the label's column"),
        (is_ignored[:, None], "all are in ignored rows, where 0 is expected"),
    ]:
        report = check(ao.backward, gradient + NOISE[:40, :50] * spoilt, *arguments)
        assert findings_in(report)[0] == finding
    report = check(LOSS, LOSS(LOGITS, abs(LABELS) % 50, "none"), LOGITS, LABELS, "none")
    assert findings_in(report)[0] == "all are in ignored rows, where 0 is expected"


def test_wrong_values_that_a_narrower_dtype_could_hold_are_not_put_down_to_it():
    p = np.random.default_rng(0).random(5000, np.float32)
    assert "bfloat16" not in str(check(ao.ndtri, np.arange(5000, dtype=np.float32) % 100, p))
