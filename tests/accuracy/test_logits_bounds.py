"""The functions of logits meet their bounds against mpmath on hard rows."""

import numpy as np
import pytest

import ascend_ops as ao
from ascend_ops.testing import assert_within_ulp
from tests.accuracy import hard_rows, losses, results
from tests.support import references
from tests.support.arrays import each_working, normal
from tests.support.losses import LOSSES, check_rows, each_loss, exact_rows, top_k


@pytest.mark.usefixtures("isa")
@pytest.mark.parametrize(
    ("name", "dtype", "length"),
    [
        *((name, *size) for name in LOSSES for size in [(np.float32, 195), (np.float64, 7)]),
        *(("kl", dtype, 3) for dtype in (np.float32, np.float64)),
        ("kl", np.float64, 195),
        ("kl", ao.bfloat16, 10),
    ],
)
def test_hard_rows(name, dtype, length):
    for _, *case in losses.cases(name, dtype, length):
        check_rows(LOSSES[name], *case)


def check_divergences(dtype, family, length, seed=0):
    for logits, target, temperature, exact in hard_rows.batches(family, dtype, length, seed):
        bound = references.kl_rows_bound(exact, dtype)
        for order in "CF":
            pair = (np.asarray(rows, order=order) for rows in (logits, target))
            result = ao.kl_div_with_logits(*pair, "none", temperature=temperature)
            assert_within_ulp(result, exact, 0, atol=bound)
            assert np.all(result >= 0)


@each_working
@pytest.mark.parametrize("family", hard_rows.FAMILIES)
def test_every_hard_divergence_of_rows_long_enough_to_be_split(family, dtype):
    check_divergences(dtype, family, 40_001)


@each_working
def test_the_worst_divergences_found(dtype):
    worst = results.load()[f"rows-{np.dtype(dtype).name}-hard"][results.OURS]["inputs"]
    check_divergences(dtype, **worst)


@each_working
@each_loss("smoothed", "entropy", "js", "bucket")
@pytest.mark.parametrize("family", ["near_equal", "one_outlier"])
def test_rows_long_enough_to_be_split(loss, family, dtype):
    for logits, teacher, temperature in hard_rows.long_rows(family, dtype, 20_001):
        check_rows(loss, logits[::5], loss.targets(teacher[::5]), temperature)


@each_working
@each_loss()
@pytest.mark.parametrize("temperature", [1, 0.7])
def test_near_certain_rows(loss, dtype, temperature):
    teacher = normal((8, 1), seed=1) + normal((8, 5)).repeat(60, -1)
    teacher[:, 7] += np.linspace(20, 34, 8) * temperature
    logits = teacher + normal((8, 5), seed=2, scale=0.3).repeat(60, -1)
    logits, teacher = logits.astype(dtype), teacher.astype(dtype)
    nll = ao.cross_entropy_with_logits(logits, [7] * 8, "none", temperature=temperature)
    assert nll.min() < 1e-9 < nll.max()
    check_rows(loss, logits, loss.targets(teacher), temperature)


@each_working
@pytest.mark.parametrize("temperature", [1, 0.7, 4])
def test_a_bucket_that_holds_half_of_the_mass_far_below_its_top(dtype, temperature):
    """Rounding each depth alike would shift the whole bucket, where the bound is tightest."""
    depths = np.linspace(8, 11.5, 12)[:, None] * temperature
    logits = np.c_[np.full((12, 2), 0.123), np.repeat(0.123 - depths, 20_000, -1)].astype(dtype)
    teacher = logits.astype(float)
    teacher[:, 0] += 0.09 * temperature
    indices, log_probs = top_k(teacher, 1)
    check_rows(LOSSES["bucket"], logits, [indices, log_probs.astype(dtype)], temperature)


@each_working
@pytest.mark.parametrize("temperature", [1, 2, 10])
def test_a_teacher_whose_missing_mass_is_all_but_rounding(dtype, temperature):
    teacher = normal((24, 40)) - np.r_[np.zeros(3), np.ones(37)] * np.linspace(5, 45, 24)[:, None]
    teacher[::2, 0] += 30
    logits = (teacher + normal(teacher.shape, seed=1, scale=0.1)).astype(dtype)
    indices, log_probs = top_k(teacher)
    log_probs[:4] = [-1e-20, -50, -60]
    check_rows(LOSSES["bucket"], logits, [indices, log_probs.astype(dtype)], temperature)


def hard_comparisons(family, dtype, length):
    cases = []
    for logits, teacher, _ in hard_rows.long_rows(family, dtype, length):
        labels = teacher.astype(float).argmax(-1)
        expected = {
            name: exact_rows(LOSSES["cross_entropy"], side, [labels], 1)[0]
            for name, side in [("nll", logits), ("target_nll", teacher)]
        }
        for name, pair in [("kl", (logits, teacher)), ("reverse_kl", (teacher, logits))]:
            expected[name] = references.kl_rows_exact(*pair)
        cases.append((logits, teacher, labels, expected))
    return cases


@pytest.mark.usefixtures("isa")
@pytest.mark.parametrize(
    "family", [name for name in hard_rows.FAMILIES if "temperature" not in name]
)
@pytest.mark.parametrize(("dtype", "length"), [(np.float32, 51), (np.float64, 7)])
def test_comparisons(family, dtype, length):
    for logits, teacher, labels, expected in hard_comparisons(family, dtype, length):
        found = ao.compare_logits(logits, teacher, labels)
        for name, values in expected.items():
            atol = references.kl_rows_bound(np.array(values), dtype)
            assert_within_ulp(getattr(found, name), np.array(values), 0, atol=atol)
        np.testing.assert_array_equal(found.same_top, logits.argmax(-1) == labels)
