"""What is particular to `kl_div_with_logits`, and the sweeps of lengths that its reference allows.

It alone has a reference in long double, which is quick enough for every length of row.
"""

import ml_dtypes
import numpy as np
import pytest
from scipy.special import log_softmax

from ascend_ops import Reduction, backward, kl_div_with_logits
from tests.support.arrays import (
    LONG_LENGTHS,
    SHORT_LENGTHS,
    coin_flips,
    each_float,
    each_working,
    normal,
)
from tests.support.checks import assert_same_bits, check_kl_div_with_logits

pytestmark = pytest.mark.usefixtures("isa")
each_reduction = pytest.mark.parametrize("reduction", ["none", "mean", "sum"])
# Short rows are vectorised across rows, longer ones along the row, the longest in segments.
each_row_length = pytest.mark.parametrize("length", [3, 10, 211, 40_001])


def logit_pair(shape, dtype):
    return normal(shape, dtype, seed=1, scale=2), normal(shape, dtype, seed=2, scale=2)


def rows_both_ways(logits, target, **options):
    """The rows' divergences with the classes as the last axis, and again as the first."""
    yield kl_div_with_logits(logits, target, "none", **options)
    yield kl_div_with_logits(logits.T.copy(), target.T.copy(), "none", axis=0, **options)


def test_the_second_argument_is_the_teacher_and_the_default_is_the_mean():
    uniform, skewed = np.log([[0.5, 0.5]] * 3), np.log([0.9, 0.1])
    expected = 0.9 * np.log(0.9 / 0.5) + 0.1 * np.log(0.1 / 0.5)
    assert kl_div_with_logits(uniform, skewed) == pytest.approx(expected, rel=1e-12)
    for reduction in (Reduction.SUM, 2, "sum"):
        assert kl_div_with_logits(uniform, skewed, reduction) == pytest.approx(3 * expected)


@each_float
@pytest.mark.parametrize("axis", [0, 1])
def test_every_short_row_length_and_row_count(dtype, axis):
    # From 193 up a row is folded into 16 columns, and these lengths leave it every remainder.
    for length in [*SHORT_LENGTHS[2:], *range(191, 210)]:
        for shape in [(length, 3), (3, length)]:
            check_kl_div_with_logits(*logit_pair(shape, dtype), axis=axis)


@each_working
@pytest.mark.parametrize("length", LONG_LENGTHS)
def test_long_rows_and_many_rows(dtype, length):
    logits, target = logit_pair(length, dtype)
    # Where the mass sits at the ends, a dropped or repeated element cannot hide in the bound.
    target[[0, -1]] = 12
    check_kl_div_with_logits(logits, target)
    if length < 2**15:
        check_kl_div_with_logits(np.stack([logits, target], 1), np.stack([target, logits], 1))


@pytest.mark.parametrize(
    ("shape", "dtype"),
    [
        ((20_000, 3), np.float32),
        ((7001, 10), np.float16),
        ((3, 50_257), ml_dtypes.bfloat16),
        ((130, 9, 70), np.float64),
    ],
)
def test_large_inputs_along_each_axis(shape, dtype, threads):
    threads(3)
    pair = logit_pair(shape, dtype)
    for axis in range(len(shape)):
        check_kl_div_with_logits(*pair, axis=axis)
    check_kl_div_with_logits(*pair, "mean", where=coin_flips(shape[:-1]))


@pytest.mark.parametrize(
    "shapes", [((70,), (4, 70)), ((4, 1), (70,)), ((3, 1, 5), (4, 5)), ((), (5,))]
)
def test_broadcasting(shapes):
    logits, target = (normal(shape, np.float32, seed) for seed, shape in enumerate(shapes))
    for axis in (0, -1):
        check_kl_div_with_logits(logits, target, axis=axis)
        check_kl_div_with_logits(target, logits, axis=axis)


def test_rows_of_no_classes_have_no_finite_logit_and_rows_of_one_agree():
    for length, expected in [(0, np.nan), (1, 0)]:
        for rows in rows_both_ways(*logit_pair((3, length), np.float32)):
            assert_same_bits(rows, np.full(3, expected, np.float32))


@each_float
@each_row_length
@pytest.mark.parametrize("temperature", [1, 0.07])
def test_equal_rows_give_exactly_zero(dtype, length, temperature):
    logits = normal((3, length), dtype, scale=30)
    logits[1, ::2], logits[2, 1:] = -np.inf, ml_dtypes.finfo(dtype).min
    for rows in rows_both_ways(logits, logits.copy(), temperature=temperature):
        assert_same_bits(rows, np.zeros_like(rows))


@each_working
@each_row_length
@pytest.mark.parametrize(
    ("logit", "target_logit", "expected"),
    [
        (np.nan, 0, np.nan),
        (0, np.nan, np.nan),
        (np.nan, -np.inf, np.nan),
        (-np.inf, np.nan, np.nan),
        (np.inf, 0, np.nan),
        (0, np.inf, np.nan),
        (np.inf, np.inf, np.nan),
        (np.inf, -np.inf, np.nan),
        (-np.inf, np.inf, np.nan),
        (-np.inf, 0, np.inf),
        (-np.inf, -1e4, np.inf),
        (-np.inf, -1e30, np.inf),
    ],
)
def test_a_special_logit_decides_its_row_alone(dtype, length, logit, target_logit, expected):
    logits, target = logit_pair((4, length), dtype)
    before = list(rows_both_ways(logits, target))
    places = [0, 1, 3], [0, length // 2, -1]
    logits[places], target[places] = logit, target_logit
    for rows, clean in zip(rows_both_ways(logits, target), before, strict=True):
        assert_same_bits(rows, np.array([expected, expected, clean[2], expected], dtype))


@each_float
@each_row_length
def test_a_row_with_no_finite_logit_gives_nan(dtype, length):
    logits, target = logit_pair((4, length), dtype)
    logits[[0, 2]], target[[1, 2]] = -np.inf, -np.inf
    for rows in rows_both_ways(logits, target):
        assert np.isnan(rows).tolist() == [True, True, True, False]


@each_working
@each_row_length
def test_nan_outranks_infinity_within_a_row(dtype, length):
    logits, target = logit_pair((2, length), dtype)
    logits[:, [0, -1]] = [[-np.inf, np.nan], [np.nan, -np.inf]]
    for rows in rows_both_ways(logits, target):
        assert np.isnan(rows).all()


@each_float
def test_mass_outside_a_top_k_teacher_still_counts(dtype):
    result = kl_div_with_logits(np.array([0, 1, 2], dtype), np.array([0, 1, -np.inf], dtype))
    assert result == pytest.approx(1.0943, abs=5e-5)


@each_reduction
@pytest.mark.parametrize(
    "mask",
    [True, False, [1, 0, 1, 1], [[True], [False], [True]], np.zeros((3, 4), np.uint8)],
    ids=repr,
)
def test_a_mask_broadcasts_to_the_rows(reduction, mask):
    check_kl_div_with_logits(*logit_pair((3, 4, 5), np.float32), reduction, where=mask)
    check_kl_div_with_logits(*logit_pair((3, 70, 4), np.float32), reduction, axis=1, where=mask)


@each_working
@pytest.mark.parametrize("temperature", [3, 1e20])
def test_a_difference_that_overflows_only_before_the_temperature(dtype, temperature):
    largest = np.finfo(dtype).max
    logits, target = np.array([[largest, -largest], [0, -temperature]], dtype)
    check_kl_div_with_logits(logits, target, temperature=temperature, exact=True)


def test_a_gradient_does_not_depend_on_the_rows_beside_it():
    logits, target = (np.float32(1e-40) * row for row in logit_pair((64, 3), np.float32))

    def gradient():
        found = backward(kl_div_with_logits, 1, logits, target, "sum", temperature=3.0)
        return found["logits"][1::2]

    among_ordinary_rows = gradient()
    target[::2, 0] = -np.inf
    assert np.any(among_ordinary_rows != 0)
    assert_same_bits(gradient(), among_ordinary_rows)


@pytest.mark.parametrize("scale", [1, 30, 1e4])
@pytest.mark.parametrize("noise", [1e-3, 3, 1e4])
def test_the_error_of_the_gradients_follows_the_divergence(scale, noise):
    target = normal((60, 50), np.float32, seed=1, scale=scale)
    logits = target + normal(target.shape, np.float32, seed=2, scale=noise)
    temperature = 0.75
    found = backward(kl_div_with_logits, 1, logits, target, "sum", temperature=temperature)
    gradients = list(found.values())

    log_q, log_p = (log_softmax(a.astype(np.float64) / temperature, -1) for a in (logits, target))
    p = np.exp(log_p)
    kl = (p * (log_p - log_q)).sum(-1, keepdims=True)
    unit = 16 * 2.0**-24 / temperature
    assert np.all(abs(gradients[0] - (np.exp(log_q) - p) / temperature) <= 2 * unit)
    assert np.all(abs(gradients[1] + p * (log_q - log_p + kl) / temperature) <= unit * (1 + kl))
