"""The normal distribution's functions meet their bounds: on every half value, and on samples."""

import functools

import numpy as np
import pytest
import scipy.special

import ascend_ops as ao
from ascend_ops.testing import assert_within_ulp
from tests.accuracy import hard_values, results
from tests.support import exact_normal, references
from tests.support.arrays import each_half, each_working, from_bits, neighbours
from tests.support.catalogue import OPERATORS, UNARY
from tests.support.checks import assert_same_bits

pytestmark = [pytest.mark.usefixtures("isa"), pytest.mark.parametrize("name", UNARY)]


@functools.cache
def rounded_halves(name, dtype):
    """SciPy decides wherever it is clearly on one side of a tie, and mpmath decides the rest."""
    x = references.widen(from_bits(np.arange(2**16), dtype), np.float64)
    close = getattr(scipy.special, name)(x).astype(np.longdouble)
    lower, upper = (references.round_to(close * (1 + step), dtype) for step in (-1e-9, 1e-9))
    doubtful = (lower != upper) & ~np.isnan(close)
    close[doubtful] = exact_normal.exact(name, x[doubtful])
    if name == "log_ndtr":  # Where even long double sees only -x^2 / 2, the truth is below that.
        close *= 1 + np.finfo(np.longdouble).eps
    return references.round_to(close, dtype)


@each_half
def test_every_half_value_is_correctly_rounded(name, dtype):
    x, expected, function = (
        from_bits(np.arange(2**16), dtype),
        rounded_halves(name, dtype),
        getattr(ao, name),
    )
    assert_same_bits(function(x), expected)
    assert_same_bits(function(x[::-1]), expected[::-1])
    assert_same_bits(
        np.concatenate([function(few) for few in x[::16].reshape(-1, 4)]), expected[::16]
    )


def test_float32_at_a_stride_and_at_the_seams(name):
    """The float64 result is the reference, and `test_against_mpmath` checks that."""
    function = getattr(ao, name)
    strided = from_bits(np.arange(0, 2**32, 8191), np.float32)
    edges = hard_values.piece_edges(name, np.float32, 3)
    for x in strided, edges, hard_values.seams(name, np.float32, 200):
        assert_within_ulp(function(x), function(x, dtype=np.float64), OPERATORS[name].max_ulp)


@functools.cache
def runs(name, dtype):
    return [*hard_values.runs_of_neighbours(name, dtype, 300, 20)]


@each_working
def test_results_never_decrease(name, dtype):
    """The half types need no such test, as they are correctly rounded."""
    for x in runs(name, dtype):
        result = getattr(ao, name)(x)
        assert x[1:][~(result[1:] >= result[:-1])].tolist() == []


@functools.cache
def samples(name, dtype):
    with np.errstate(over="ignore"):
        x = hard_values.samples(name, 300).astype(dtype)
    return x, exact_normal.exact(name, x)


@each_working
def test_against_mpmath(name, dtype):
    x, exact = samples(name, dtype)
    assert_within_ulp(getattr(ao, name)(x), exact, OPERATORS[name].max_ulp)


@each_working
def test_around_the_worst_inputs_found_for_any_library(name, dtype):
    records = results.load()[f"{name}-{np.dtype(dtype).name}"].values()
    worst = np.array([record["inputs"][hard_values.argument_of(name)] for record in records])
    x = neighbours(np.abs(worst), 5, dtype) * np.sign(worst).repeat(11).astype(dtype)
    x = x[np.isfinite(x)]
    assert_within_ulp(getattr(ao, name)(x), exact_normal.exact(name, x), OPERATORS[name].max_ulp)
