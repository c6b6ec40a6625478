"""The edges of the allowance: results that are only just sound pass, and near misses fail."""

import numpy as np
import pytest
import scipy.special

import ascend_ops as ao
from ascend_ops.testing import cases, check
from tests.support.arrays import HALVES, each_float, kl_inputs, normal, special_values, uniform
from tests.support.catalogue import OPERATORS, UNARY
from tests.support.losses import top_k

from .collection import sound
from .collection.styles import (
    F32,
    GPU,
    Style,
    atomic_blocks,
    divided,
    in_blocks,
    in_turn,
    lanes,
    online,
    pairwise,
)
from .standards_table import round_as_cann, weighted_sum

each_device_dtype = pytest.mark.parametrize("dtype", [*HALVES, F32])
KL, JS, ENTROPY = ao.kl_div_with_logits, ao.js_div_with_logits, ao.entropy_with_logits
CROSS_ENTROPY = ao.cross_entropy_with_logits


# Sums


@pytest.mark.parametrize("shape", [(1, 1), (3, 7), (37, 1001), (5, 50_257), (8, 128_256)], ids=str)
def test_kl_div_passes_however_it_sums(shape):
    x, p = kl_inputs(shape, F32)
    terms = sound.kl_div(GPU, x, p, "none")
    for total in (pairwise, atomic_blocks(16), atomic_blocks(256), lanes(8), lanes(64)):
        check(ao.kl_div, total(terms.ravel()), x, p, "sum").assert_passed()
    for axis in (0, 1):
        check(ao.kl_div, terms.mean(axis), x, p, axis=axis).assert_passed()


@pytest.mark.parametrize("probability", [1e-3, 0.1, 0.37])
def test_equal_terms_may_drift(probability):
    x, p = np.full(2**20, -1.5, F32), np.full(2**20, probability, F32)
    terms = sound.kl_div(GPU, x, p, "none")
    for total in (atomic_blocks(256), lanes(64)):
        check(ao.kl_div, total(terms), x, p, "sum").assert_passed()
    assert not check(ao.kl_div, terms[2048:].sum(), x, p, "sum")


def test_one_running_total_of_4096_terms_passes():
    x, p = kl_inputs((4096, 300), F32)
    terms = sound.kl_div(GPU, x, p, "none")
    check(ao.kl_div, terms.sum(0), x, p, "sum", axis=0).assert_passed()


# Elementwise results


@each_device_dtype
@pytest.mark.parametrize("count", [2, 5, 32])
def test_canns_eltwise_passes(dtype, count):
    inputs = [normal(5000, dtype, seed) for seed in range(count)]
    for coeff in (np.ones(count), normal(count)):
        result = round_as_cann(weighted_sum(inputs, coeff), dtype)
        check(ao.eltwise, result, inputs, "sum", coeff).assert_passed()
    product = round_as_cann(np.prod(np.array(inputs, F32), axis=0), dtype)
    check(ao.eltwise, product, inputs, "product").assert_passed()


def test_either_tie_rule_passes_and_nothing_further():
    inputs = np.float16([[2048], [1]])
    assert round_as_cann(F32([2049]), np.float16) == 2050
    verdicts = [check(ao.eltwise, np.float16([y]), inputs).passed for y in (2047, 2048, 2050, 2052)]
    assert verdicts == [False, True, True, False]


def test_an_exponential_in_base_two_passes():
    x, target = -uniform(20_000, F32), F32(np.linspace(-30, 0, 20_000))
    arguments = x, target, "none", True
    check(ao.kl_div, sound.kl_div(GPU, *arguments), *arguments).assert_passed()
    gradients = sound.kl_div_gradients(GPU, F32(1), x, target, True)
    for wrt, gradient in zip(["x", "target"], gradients, strict=True):
        check(ao.backward, gradient, ao.kl_div, 1, *arguments, wrt=wrt).assert_passed()


@each_device_dtype
@pytest.mark.parametrize("name", UNARY)
def test_scipys_functions_pass(name, dtype):
    x = np.r_[uniform(5000), normal(5000, scale=5), 0, 1, 2, np.nan, 1e-7, 1e-30].astype(dtype)
    result = getattr(scipy.special, name)(x.astype(F32)).astype(dtype)
    check(getattr(ao, name), result, x).assert_passed()


def test_the_normal_tails_are_held_to_their_own_size():
    lower, upper = F32(np.linspace(-12.5, -10, 50)), F32(np.linspace(6, 12, 50))
    for wrong in 0 * lower, -ao.ndtr(lower):
        assert check(ao.ndtr, wrong, lower).failures == 50
    assert check(ao.log_ndtr, np.log(ao.ndtr(upper)), upper).failures == 50


@pytest.mark.parametrize(("factor", "passes"), [(0, False), (1.09, True), (1.11, False)])
def test_the_slope_of_log_ndtr_is_never_allowed_more_than_a_tenth(factor, passes):
    assert check(ao.backward, F32([1e4 * factor]), ao.log_ndtr, 1, F32([-1e4])).passed == passes


# Losses of logits


def near_rows(classes, spread, distance):
    teacher = normal((8, classes), F32, scale=spread)
    return teacher + normal(teacher.shape, F32, seed=1, scale=distance), teacher


@pytest.mark.parametrize("block", [32, 1024])
def test_an_online_softmax_may_rescale_at_every_block(block):
    x, label = F32([np.linspace(0, 3, 128_256)]), np.array([128_255])
    loss = sound.cross_entropy_with_logits(GPU._replace(softmax=online(block)), x, label)
    check(CROSS_ENTROPY, loss, x, label).assert_passed()


@pytest.mark.parametrize("block", [16, 128])
def test_a_total_of_blocks_may_drop_every_small_class(block):
    ranks = np.random.default_rng(0).permutation(32_000) + 1
    ranks = np.roll(ranks, -ranks.argmin())  # The top class comes first.
    x, labels = F32(-np.arange(1.5, 3.5, 0.25)[:, None] * np.log(ranks)), np.zeros(8, int)
    style = Style(lambda terms: in_turn(in_blocks(terms, block).sum(-1)))
    losses = sound.cross_entropy_with_logits(style, x, labels, "none")
    check(CROSS_ENTROPY, losses, x, labels, "none").assert_passed()


@pytest.mark.parametrize("top", [12, 15, 18])
def test_the_entropy_may_be_logsumexp_less_the_mean_logit(top):
    x = normal((1, 128_256), F32)
    x[0, 100] = top
    entropy = sound.entropy_with_logits(Style(lanes(8), softmax=divided), x)
    check(ENTROPY, entropy, x).assert_passed()


def test_zeros_fail_for_a_small_kl():
    rows = near_rows(32_000, 0.01, np.sqrt(2 * 1.5e-5))
    np.testing.assert_allclose(KL(*rows, "none"), 1.5e-5, rtol=0.05)
    report = check(KL, np.zeros(8, F32), *rows, "none")
    assert (report.failures, report.undecided) == (8, 0)
    assert not check(KL, F32(0), *rows)


@pytest.mark.parametrize(("classes", "spread"), [(32, 1), (1000, 3), (32_000, 1), (50_257, 3)])
def test_a_small_jensen_shannon_is_held_to_three_percent(classes, spread):
    rows = near_rows(classes, spread, np.sqrt(8 * 5e-4))
    assert 2e-4 < JS(*rows) < 6e-4
    assert check(JS, JS(*rows, "none") * F32(32 / 31), *rows, "none").failures == 8


@pytest.mark.parametrize(("offset", "passes"), [(0, True), (300, True), (1_000_000, False)])
def test_the_allowance_stops_growing_with_the_logits_offset(offset, passes):
    x = F32([[offset + 3, offset]])
    loss = F32(scipy.special.logsumexp(x.astype(float))) - x[0, 0]
    assert check(CROSS_ENTROPY, loss, x, [0]).passed == passes


@pytest.mark.parametrize("function", [KL, JS, ENTROPY])
def test_nan_at_a_masked_class_is_not_excused(function):
    rows = [F32([[0, 1, -np.inf]]), F32([[1, 0, -np.inf]])][: 1 if function is ENTROPY else 2]
    check(function, function(*rows), *rows).assert_passed()
    assert not check(function, F32(np.nan), *rows)
    for wrt, gradient in ao.backward(function, 1, *rows).items():
        check(ao.backward, gradient, function, 1, *rows, wrt=wrt).assert_passed()
        assert check(ao.backward, gradient * np.nan, function, 1, *rows, wrt=wrt).failures == 3


@pytest.mark.parametrize("temperature", [1, 2])
def test_a_small_bucket_excuses_no_wrong_mean(temperature):
    teacher = normal((16, 8000), F32, scale=8)
    arguments = teacher + normal(teacher.shape, F32, seed=1), *top_k(teacher, 64)
    function = ao.sparse_kl_div_with_logits
    mean = function(*arguments, temperature=temperature)
    verdicts = [
        check(function, mean * F32(factor), *arguments, temperature=temperature).passed
        for factor in (1, 0.9, 1.1, 0)
    ]
    assert verdicts == [True, False, False, False]
    assert not check(function, F32(0), F32([20, 0, 0, 0]), [0], np.log(F32([0.5])))


@pytest.mark.parametrize("padding", [-9000, -1e9, -np.inf])
def test_padding_changes_no_allowance(padding):
    function, logits = ao.sparse_kl_div_with_logits, normal((1, 9), F32)
    plain, padded = ([[1, 2]], F32([[-1, -2]])), ([[1, 2, -1]], F32([[-1, -2, padding]]))
    wrong = function(logits, *plain) * F32(1.001)
    margins = [check(function, wrong, logits, *target).margin for target in (plain, padded)]
    assert 1 < margins[0] == pytest.approx(margins[1], rel=0.25)


# Our own results


def assert_our_own_pass(function, *args, **options):
    check(function, function(*args, **options), *args, **options).assert_passed()
    for wrt, gradient in ao.backward(function, 0.5, *args, **options).items():
        check(ao.backward, gradient, function, 0.5, *args, wrt=wrt, **options).assert_passed()


@each_float
@pytest.mark.parametrize("name", OPERATORS)
def test_every_operator_and_gradient_passes_its_own_check(name, dtype):
    operator = OPERATORS[name]
    first, others = operator.plain.bind(*operator.plain.arrays(dtype, (2, 3)))
    args = first, *others.values()
    assert_our_own_pass(operator.function, *args)
    assert not check(operator.function, operator.function(*args) * 2 + 1, *args)
    for wrt, gradient in ao.backward(operator.function, 0.3, *args).items():
        assert not check(ao.backward, gradient * 2, operator.function, 0.3, *args, wrt=wrt)


@pytest.mark.parametrize("temperature", [1, 4])
def test_our_own_results_pass_where_a_bucket_is_lost_in_rounding(temperature):
    teacher = normal((100, 50), F32, scale=40)
    arguments = teacher + normal(teacher.shape, F32, seed=1), *top_k(teacher, 12)
    assert_our_own_pass(ao.sparse_kl_div_with_logits, *arguments, temperature=temperature)


@pytest.mark.parametrize("name", OPERATORS)
def test_our_own_results_pass_the_short_cases(name):
    function = OPERATORS[name].function
    for case in cases(function, dtypes=["float32"]):
        if np.size(case.args[0]) <= 100:
            assert_our_own_pass(function, *case.args)


@pytest.mark.parametrize("function", [KL, JS])
def test_our_own_results_pass_where_probabilities_underflow(function):
    assert_our_own_pass(function, F32([0, -70]), F32([0, -71]))
    lows = F32(np.arange(-120, -50, 0.5))
    rows = [np.stack([0 * lows, lows + step], -1) for step in (0, -1)]
    assert_our_own_pass(function, *rows, "none")
    for dtype in F32, np.float64:
        assert_our_own_pass(function, *(normal((200, 4), dtype, seed, 30) for seed in (1, 2)))


@each_float
@pytest.mark.parametrize("log_target", [False, True])
def test_our_own_special_values_pass(dtype, log_target):
    x, target = np.meshgrid(*[special_values(dtype)] * 2)
    assert_our_own_pass(ao.kl_div, x, target, "none", log_target)
    assert_our_own_pass(ao.eltwise, [x, target, x], "product" if log_target else "sum")
    assert_our_own_pass(ao.eltwise, [x, target], "max")
    assert_our_own_pass(ao.ndtri, x)
