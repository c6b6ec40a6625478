"""A report's measures of how close a verdict was, and of how much it shows."""

import json

import numpy as np
import pytest

import ascend_ops as ao
from ascend_ops.testing import check
from tests.support.arrays import normal

F32 = np.float32
ONES = [np.ones(3, np.float16)]


@pytest.mark.parametrize(
    ("ulps", "extra_ulps", "margin"), [(0, 0, 0), (1, 0, 2), (3, 0, 6), (3, 2, 1.2), (3, 3.5, 0.75)]
)
def test_the_margin_is_the_largest_error_over_its_allowance(ulps, extra_ulps, margin):
    actual = np.float16([1, 1 + ulps * 2**-10, 1])
    report = check(ao.eltwise, actual, ONES, "max", extra_ulps=extra_ulps)
    assert (report.margin, report.passed) == (pytest.approx(margin), margin <= 1)


def test_extra_ulps_excuse_no_special_value_and_no_integer():
    assert check(ao.eltwise, np.float16([np.nan, np.inf, 1]), ONES, extra_ulps=100).failures == 2
    assert not check(ao.one_hot, np.int8([[2, 0]]), [0], 2, extra_ulps=100)


@pytest.mark.parametrize(
    ("value", "error"),
    [(-1, ValueError), (np.nan, ValueError), ("1", TypeError), (True, TypeError)],
)
def test_bad_extra_ulps(value, error):
    with pytest.raises(error, match=r"extra_ulps is .*; expected"):
        check(ao.eltwise, ONES[0], ONES, extra_ulps=value)


@pytest.mark.parametrize(
    ("size", "lost"), [(10, 0), (10, 3), (10, 8), (60_000, 3), (600_000, 400_000)]
)
def test_undecided_counts_what_zero_would_have_passed(size, lost):
    """In 1 + c - 1 a small c may be lost. A c of 0 is decided, since 0 is then the right answer."""
    middle = np.ones(size, F32)
    middle[1 : 1 + lost], middle[-1] = 2**-30, 0
    inputs = [np.ones(size, F32), middle, -np.ones(size, F32)]
    for actual in middle, sum(inputs):
        report = check(ao.eltwise, actual, inputs)
        assert (report.passed, report.undecided) == (True, lost)
        assert ("0 would have passed" in str(report)) == (2 * lost > size)


def test_a_kl_below_float32s_resolution_is_undecided():
    teacher = normal((4, 1000), F32)
    rows = teacher + normal(teacher.shape, F32, seed=1, scale=1e-4), teacher
    for actual in np.zeros(4, F32), ao.kl_div_with_logits(*rows, "none"):
        assert "4 of 4 undecided" in str(check(ao.kl_div_with_logits, actual, *rows, "none"))


def test_to_dict_is_ready_for_json():
    report = check(ao.eltwise, np.float16([1, np.nan, 1]), ONES)
    assert json.loads(json.dumps(report.to_dict(), allow_nan=False)) == {
        "passed": False,
        "message": str(report),
        "size": 3,
        "failures": 1,
        "excused": 0,
        "undecided": 0,
        "worst_index": [1],
        "max_ulp": None,
        "margin": None,
        "verdicts": {"mixed": False, "stat_rel_err": False, "close": False},
    }
    passing = check(ao.eltwise, ONES[0], ONES).to_dict()
    assert json.loads(json.dumps(passing, allow_nan=False)) == passing


def test_one_undecided_row_is_found_among_many_that_are_rounded_correctly():
    teacher = normal((12, 20_000), np.float16)
    student = teacher[::-1].copy()
    student[7], student[7, 0] = teacher[7], teacher[7, 0] + np.float16(0.1)
    losses = ao.kl_div_with_logits(student, teacher, "none", dtype=F32).astype(ao.bfloat16)
    assert check(ao.kl_div_with_logits, losses, student, teacher, "none").undecided == 1
