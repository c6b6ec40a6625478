"""The inputs that `cases` gives."""

import ml_dtypes
import numpy as np
import pytest

import ascend_ops as ao
from ascend_ops.testing import cases
from tests.support.catalogue import OPERATORS

CROSS_ENTROPY = ao.cross_entropy_with_logits


def arrays_of(case):
    return [array for each in case.args for array in (each if isinstance(each, list) else [each])]


def in_float32(function, **options):
    return [case.args for case in cases(function, dtypes=["float32"], **options)]


@pytest.mark.parametrize("name", OPERATORS)
def test_every_operator_has_cases(name):
    function = OPERATORS[name].function
    found = cases(function)
    sizes = [np.size(function(*case.args) if name == "one_hot" else case.args[0]) for case in found]
    assert sizes == sorted(sizes)
    assert sizes[0] <= 10 < 65_536 < sizes[-1]
    expected = {"int32", "int64"} if name == "one_hot" else {"float32", "float16", "bfloat16"}
    assert {arrays_of(case)[0].dtype.name for case in found} == expected
    for case in found:
        assert (case.kwargs, len(str(case)) < 80) == ({}, True)
        for array in arrays_of(case):
            assert type(array) is np.ndarray
            if array.dtype.kind != "i":
                size, least = abs(array.astype("f4")), ml_dtypes.finfo(array.dtype).smallest_normal
                assert not np.any((size > 0) & (size < float(least)))


def test_the_seed_decides_the_values():
    first, again, other = (in_float32(ao.ndtr, seed=seed)[5][0].tolist() for seed in (1, 1, 2))
    assert first == again != other


def test_rows_have_the_shapes_that_break_kernels():
    rows = [args for args in in_float32(ao.kl_div_with_logits) if not np.isnan(args[0]).any()]
    assert {127, 128, 129, 1023, 1025, 4097, 262_144} <= {x.shape[1] for x, _ in rows}
    long = [teacher for _, teacher in rows if teacher.shape[1] > 1024]
    assert any(np.all(x.argmax(-1) == 0) for x in long)
    assert any(np.all(x.argmax(-1) == x.shape[1] - 1) for x in long)
    assert any(np.isneginf(x[:, :1024]).all() for x in long)
    assert any(np.isneginf(teacher).any() and np.isfinite(x).all() for x, teacher in rows)
    for student, teacher in rows:
        assert np.isneginf(teacher[np.isneginf(student)]).all()
        assert np.abs(student[np.isfinite(student)]).max() < 300


@pytest.mark.parametrize("options", [{}, {"ignore_index": 0}])
def test_some_labels_are_ignored_and_some_are_large(options):
    found = in_float32(CROSS_ENTROPY, **options)
    ignored = np.concatenate(
        [x[y == options.get("ignore_index", -100), :10].flat for x, y in found]
    )
    assert len(ignored)
    assert np.isfinite(ignored).all()
    assert max(labels.max() for _, labels in found) > 65_536


def test_values_suit_the_options():
    assert all(np.all(p >= 0) for _, p in in_float32(ao.kl_div))
    assert all(np.all(log_p <= 0) for _, log_p in in_float32(ao.kl_div, log_target=True))
    assert {len(inputs) for (inputs,) in in_float32(ao.eltwise, coeff=[1, 2, 3])} == {3}
    assert all(x.shape[1:] == y.shape for x, y in in_float32(CROSS_ENTROPY, axis=0))
    assert all(0 <= x.min() <= x.max() < n for x, n in in_float32(ao.one_hot, out_of_range="raise"))
    with_depth = cases(ao.one_hot, depth=7)[0]
    assert (len(with_depth.args), with_depth.kwargs) == (1, {"depth": 7})


@pytest.mark.parametrize("dtypes", ["bfloat16", ao.bfloat16, (np.dtype(ao.bfloat16), "bfloat16")])
def test_a_dtype_in_any_form(dtypes):
    assert [*map(str, cases(ao.ndtr, dtypes=dtypes))][:2] == [
        "ordinary values, bfloat16[1]",
        "ordinary values, bfloat16[7]",
    ]


@pytest.mark.parametrize(
    ("function", "options", "error", "message"),
    [
        (np.exp, {}, TypeError, "function is <ufunc 'exp'>; expected one of ours"),
        (ao.backward, {}, TypeError, "function is"),
        (ao.ndtr, {"dtypes": ["int8"]}, ValueError, r"dtypes is \['int8'\]; expected .* float32"),
        (ao.ndtr, {"dtypes": []}, ValueError, r"dtypes is \[\]"),
        (ao.ndtr, {"seed": -1}, ValueError, "seed is -1"),
        (ao.ndtr, {"seed": 0.5}, TypeError, "seed is 0.5"),
        (ao.ndtr, {"reduction": "none"}, TypeError, "reduction"),
        (ao.ndtr, {"out": np.ones(2)}, TypeError, "out must be None"),
        (ao.kl_div, {"reduction": "all"}, ValueError, "reduction"),
        (ao.kl_div, {"where": [True]}, TypeError, "where cannot be an option"),
    ],
)
def test_bad_arguments_are_named(function, options, error, message):
    with pytest.raises(error, match=message):
        cases(function, **options)
