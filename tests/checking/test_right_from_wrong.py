"""No sound kernel fails, and every bug that changes a result beyond rounding is caught."""

from pathlib import Path

import numpy as np
import pytest
import scipy.special

import ascend_ops as ao
from ascend_ops.testing import check, ulp_error
from tests.support.arrays import HALVES, each_float, kl_inputs, normal, special_values, uniform
from tests.support.catalogue import OPERATORS, UNARY
from tests.support.losses import top_k

from . import kernels
from .kernels import F32

SHAPES = [(1, 1), (3, 7), (37, 1001), (5, 50_257)]
each_device_dtype = pytest.mark.parametrize("dtype", [*HALVES, F32])
each_shape = pytest.mark.parametrize("shape", SHAPES, ids=str)


@each_shape
@each_device_dtype
def test_plain_kl_div_passes_however_it_sums(dtype, shape):
    x, p = kl_inputs(shape, dtype)
    terms = kernels.kl_terms(x, p)
    check(ao.kl_div, terms.astype(dtype), x, p, "none").assert_passed()
    for total in (np.sum, kernels.sum_in_blocks, kernels.sum_in_lanes):
        check(ao.kl_div, total(terms).astype(dtype), x, p, "sum").assert_passed()
        check(ao.kl_div, (total(terms) * F32(1 / x.size)).astype(dtype), x, p).assert_passed()
    for axis in (0, 1):
        check(ao.kl_div, terms.mean(axis).astype(dtype), x, p, axis=axis).assert_passed()


@pytest.mark.parametrize("probability", [1e-3, 0.1, 0.37])
def test_equal_terms_may_drift(probability):
    x, p = np.full(2**20, -1.5, F32), np.full(2**20, probability, F32)
    terms = kernels.kl_terms(x, p)
    for total in (kernels.sum_in_blocks, kernels.sum_in_lanes):
        check(ao.kl_div, total(terms), x, p, "sum").assert_passed()
    assert not check(ao.kl_div, terms[2048:].sum(), x, p, "sum")


def test_a_long_run_of_additions_passes():
    x, p = kl_inputs((4096, 300), F32)
    check(ao.kl_div, kernels.kl_terms(x, p).sum(0), x, p, "sum", axis=0).assert_passed()


@each_device_dtype
@pytest.mark.parametrize("count", [2, 5, 32])
def test_canns_eltwise_passes(dtype, count):
    inputs = [normal(5000, dtype, seed) for seed in range(count)]
    for coeff in (np.ones(count), normal(count)):
        result = kernels.round_as_cann(kernels.weighted_sum(inputs, coeff), dtype)
        check(ao.eltwise, result, inputs, "sum", coeff).assert_passed()
    product = kernels.round_as_cann(np.prod(np.array(inputs, F32), axis=0), dtype)
    check(ao.eltwise, product, inputs, "product").assert_passed()


def test_either_tie_rule_passes_and_nothing_further():
    inputs = np.float16([[2048], [1]])
    assert kernels.round_as_cann(F32([2049]), np.float16) == 2050
    verdicts = [check(ao.eltwise, np.float16([y]), inputs).passed for y in (2047, 2048, 2050, 2052)]
    assert verdicts == [False, True, True, False]


@each_device_dtype
@pytest.mark.parametrize("name", UNARY)
def test_scipys_functions_pass(name, dtype):
    x = np.r_[uniform(5000), normal(5000, scale=5), 0, 1, 2, np.nan, 1e-7, 1e-30].astype(dtype)
    result = getattr(scipy.special, name)(x.astype(F32)).astype(dtype)
    check(getattr(ao, name), result, x).assert_passed()


@each_float
@pytest.mark.parametrize("name", OPERATORS)
def test_every_operator_and_gradient_passes_its_own_check(name, dtype):
    operator = OPERATORS[name]
    first, others = operator.plain.bind(*operator.plain.arrays(dtype, (2, 3)))
    args = first, *others.values()
    result = operator.function(*args)
    check(operator.function, result, *args).assert_passed()
    assert not check(operator.function, result * 2 + 1, *args)
    for wrt, gradient in ao.backward(operator.function, 0.3, *args).items():
        check(ao.backward, gradient, operator.function, 0.3, *args, wrt=wrt).assert_passed()
        assert not check(ao.backward, gradient * 2, operator.function, 0.3, *args, wrt=wrt)


@each_float
@pytest.mark.parametrize("log_target", [False, True])
def test_our_own_special_values_pass(dtype, log_target):
    x, target = np.meshgrid(*[special_values(dtype)] * 2)
    for function, args in [
        (ao.kl_div, (x, target, "none", log_target)),
        (ao.eltwise, ([x, target, x], "product" if log_target else "sum")),
        (ao.eltwise, ([x, target], "max")),
        (ao.ndtri, (x,)),
    ]:
        report = check(function, function(*args), *args)
        report.assert_passed()
        for wrt, gradient in ao.backward(function, 0.5, *args).items():
            check(ao.backward, gradient, function, 0.5, *args, wrt=wrt).assert_passed()


@each_device_dtype
@pytest.mark.parametrize("bug", kernels.BUGS)
def test_a_bug_is_caught_wherever_it_shows(bug, dtype):
    shown = 0
    for shape in [(3, 7), (2, 300), (37, 1001), (5, 50_257)]:
        trial = bug(dtype, shape)
        trial.check(trial.sound).assert_passed()
        with np.errstate(invalid="ignore"):
            sound, buggy = trial.sound.astype(float), trial.buggy.astype(float)
            is_small = np.abs(buggy - sound) <= 1e-4 * np.abs(sound).mean()
        if np.any((ulp_error(trial.buggy, trial.sound) > 1) & ~is_small):
            shown += 1
            assert not trial.check(trial.buggy).passed, shape
    assert shown


def test_the_manual_says_which_bugs_each_standard_lets_pass():
    page = Path(__file__).parents[2] / "docs/testing.md"
    assert kernels.table_of_misses() in page.read_text("utf-8")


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
