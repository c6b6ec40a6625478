"""How `verify` runs a kernel, and what it reports. test_collection.py has its verdicts."""

import numpy as np
import pytest

import ascend_ops as ao
from ascend_ops.testing import cases, verify


def wrong_from_128(x, **options):
    return ao.ndtr(x, **options) * x.dtype.type(1 if x.size < 128 else 2)


def test_a_passing_report_counts_the_cases():
    found, report = cases(ao.ndtr), verify(ao.ndtr, ao.ndtr)
    assert str(report).startswith(f"ndtr passes all {len(found)} cases")
    assert (report.passed, report.size) == (True, sum(case.args[0].size for case in found))
    assert report.margin == max(case.verify(ao.ndtr).margin for case in found) <= 1


def test_the_smallest_failure_is_reported():
    report = verify(ao.ndtr, wrong_from_128)
    assert (report.passed, report.size) == (False, 128)
    with pytest.raises(AssertionError, match=r"the case: ordinary values, float32\[128\]"):
        report.assert_passed()


@pytest.mark.parametrize(
    ("function", "kernel", "options"),
    [
        (ao.ndtr, wrong_from_128, {"dtype": np.float16, "extra_ulps": 2}),
        (ao.kl_div, lambda x, p, reduction: p, {"reduction": ao.Reduction.NONE}),
        (
            ao.eltwise,
            lambda inputs, coeff: inputs[0] * coeff.sum(),
            {"coeff": np.float32([1, 0.1])},
        ),
    ],
)
def test_the_last_line_reproduces_the_failure(function, kernel, options, capsys):
    report = verify(function, kernel, dtypes=[np.float16], seed=3, **options)
    exec(str(report).splitlines()[-1], {"kernel": kernel})
    printed = capsys.readouterr().out
    assert " fails on " in printed
    assert str(report).startswith(printed)


def test_a_kernel_sees_only_the_options_that_were_named():
    seen = []

    def kernel(inputs, **options):
        seen.append(options)
        return ao.eltwise(inputs, **options)

    assert verify(ao.eltwise, kernel, mode="max", dtypes=["float16"], extra_ulps=1)
    assert seen == [{"mode": "max"}] * len(cases(ao.eltwise, dtypes=["float16"]))


@pytest.mark.parametrize(
    ("kernel", "message"),
    [
        (lambda x: 1 / 0, "the kernel raised ZeroDivisionError: division by zero\nat "),
        (lambda x: ao.ndtr(x, out=x), "the kernel changed its input x"),
        (lambda x: ao.ndtr(x).ravel(), "has shape (3737,); expected (37, 101)"),
        (lambda x: ao.ndtr(x, dtype=np.float16), "is float16, which has fewer digits than float32"),
        (lambda x: None, "the kernel's result cannot be right"),
    ],
)
def test_a_kernel_that_misbehaves_fails(kernel, message):
    report = verify(ao.ndtr, kernel, dtypes=["float32"])
    assert not report.passed
    assert message in str(report)
    assert report.to_dict()["margin"] is None


def test_the_option_dtype_says_how_many_digits_are_due():
    def in_float16(x, dtype):
        return ao.ndtr(x, dtype=np.float16)

    assert verify(ao.ndtr, in_float16, dtypes=["float32"], dtype="float16")
    assert not verify(ao.ndtr, in_float16, dtypes=["float16"], dtype="float32")


def test_a_pass_that_could_not_have_failed_says_so():
    options = {"dtypes": ["float32"], "temperature": 1e7}
    assert "shows little" in str(verify(ao.js_div_with_logits, ao.js_div_with_logits, **options))
    assert "shows little" in str(verify(ao.one_hot, ao.one_hot, depth=[0]))
    assert "shows little" not in str(verify(ao.ndtr, ao.ndtr, dtypes=["float32"]))


def test_extra_ulps_admit_a_second_rounding():
    def stored_and_scaled(inputs, coeff):
        return ao.eltwise([ao.eltwise(inputs)], coeff=coeff[:1])

    options = {"coeff": [0.3, 0.3], "dtypes": ["bfloat16"]}
    assert not verify(ao.eltwise, stored_and_scaled, **options)
    verify(ao.eltwise, stored_and_scaled, extra_ulps=1, **options).assert_passed()


@pytest.mark.parametrize(
    ("kernel", "options", "error", "message"),
    [
        (3, {}, TypeError, "kernel is 3; expected a function"),
        (ao.ndtr, {"gradients": True}, ValueError, "pass a device"),
        (ao.ndtr, {"extra_ulps": -1}, ValueError, "extra_ulps is -1"),
    ],
)
def test_bad_arguments_are_not_blamed_on_the_kernel(kernel, options, error, message):
    with pytest.raises(error, match=message):
        verify(ao.ndtr, kernel, **options)
