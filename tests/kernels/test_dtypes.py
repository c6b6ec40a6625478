"""Promotion, the working precision and `dtype=`."""

import itertools

import numpy as np
import pytest
import scipy.special

from ascend_ops import bfloat16, eltwise, kl_div, kl_div_with_logits, ndtri
from tests.support import references
from tests.support.arrays import (
    FLOATS,
    HALVES,
    INTEGERS,
    each_float,
    each_half,
    from_bits,
    uniform,
    widened,
)
from tests.support.catalogue import FLOAT_PATHS, each_case, has_two_floats
from tests.support.checks import assert_same_bits

SHAPE = (3, 67)


@pytest.mark.parametrize(
    ("first", "second", "promoted"),
    [
        (bfloat16, bfloat16, bfloat16),
        (bfloat16, np.float16, np.float32),
        (bfloat16, np.float32, np.float32),
        (np.float16, np.float64, np.float64),
        (bfloat16, bool, bfloat16),
        (bfloat16, np.uint8, bfloat16),
        (bfloat16, np.int16, np.float32),
        (bfloat16, np.int32, np.float64),
        (np.float32, np.uint16, np.float32),
        (np.float32, np.int64, np.float64),
        (np.int8, np.int8, np.float64),
        (bool, bool, np.float64),
    ],
)
def test_promotion_table(first, second, promoted):
    pair = np.ones(2, first), np.ones(2, second)
    assert references.promote(*pair) == promoted
    for a, b in (pair, pair[::-1]):
        assert kl_div(a, b).dtype == eltwise([a, b]).dtype == promoted
        assert kl_div(a[0], b).dtype == promoted
        assert kl_div_with_logits(a, b).dtype == (np.float32 if promoted in HALVES else promoted)


@pytest.mark.usefixtures("isa")
@each_case(FLOAT_PATHS, has_two_floats)
def test_mixed_inputs_are_widened_exactly(case):
    for first, second in itertools.product([*FLOATS, *INTEGERS, bool], repeat=2):
        a, b = (100 * uniform(SHAPE)).astype(first), (3 * uniform(SHAPE, seed=1)).astype(second)
        promoted = references.promote(a, b)
        assert_same_bits(case.of(a, b), case.of(a.astype(promoted), b.astype(promoted)))


@pytest.mark.usefixtures("isa")
@pytest.mark.parametrize("dtype", INTEGERS)
def test_the_ends_of_each_integer_dtype_convert_as_in_numpy(dtype):
    info = np.iinfo(dtype)
    values = np.array(
        [info.min, info.min + 1, info.max // 2 + 1, info.max - 1, info.max] * 9, dtype
    )
    assert_same_bits(eltwise([values]), values.astype(np.float64))


def test_any_nonzero_byte_of_a_bool_is_one():
    assert eltwise([np.uint8([0, 1, 2, 255]).view(bool)]).tolist() == [0, 1, 1, 1]


@pytest.mark.parametrize("p", [[0, 1, 2], np.uint8([0, 1, 2]), np.array([False, True]), 1, True])
def test_integers_alone_count_as_float64(p):
    assert_same_bits(ndtri(p), scipy.special.ndtri(np.float64(p)))


@each_float
@pytest.mark.parametrize("scalar", [0.1, 70001, True, 10**30])
def test_python_scalars_take_the_working_precision_and_never_promote(dtype, scalar):
    array = uniform(5, dtype)
    rounded = references.working_precision(dtype)(scalar)
    for call in (FLOAT_PATHS["kl_div"], FLOAT_PATHS["kl_div_mean"]):
        assert_same_bits(call(array, scalar), call(array, rounded, dtype=dtype))
        assert_same_bits(call(scalar, array), call(rounded, array, dtype=dtype))
    assert_same_bits(eltwise([array[0], scalar]), eltwise([array[0], rounded], dtype=dtype))


def test_numpy_scalars_and_lists_do_promote():
    for other in (np.float64(0.5), np.array(0.5), [0.5]):
        assert kl_div(np.ones(2, np.float16), other).dtype == np.float64


@each_float
def test_coeff_temperature_and_mask_never_promote(dtype):
    a = uniform(5, dtype)
    assert eltwise([a, a], coeff=np.float64([0.1, 0.2])).dtype == dtype
    assert kl_div(a, a, where=np.ones(5, np.int64)).dtype == dtype
    result = kl_div_with_logits(a, a, temperature=np.float64(2))
    assert result.dtype == references.working_precision(dtype)


@pytest.mark.usefixtures("isa")
@each_case(FLOAT_PATHS)
@each_float
def test_a_float64_result_makes_the_work_float64(case, dtype):
    arrays = case.arrays(dtype, SHAPE)
    assert_same_bits(case(*arrays, dtype=np.float64), case(*widened(arrays, np.float64)))


@pytest.mark.usefixtures("isa")
@each_case(FLOAT_PATHS)
@pytest.mark.parametrize("dtype", [*HALVES, np.float32])
def test_a_float64_input_is_rounded_only_as_a_result(case, dtype):
    arrays = case.arrays(np.float64, SHAPE)
    assert_same_bits(case(*arrays, dtype=dtype), references.round_to(case(*arrays), dtype))


@pytest.mark.usefixtures("isa")
@each_case(FLOAT_PATHS)
@each_half
def test_half_inputs_are_worked_in_float32(case, dtype):
    arrays = case.arrays(dtype, SHAPE)
    assert_same_bits(case(*arrays, dtype=np.float32), case(*widened(arrays, np.float32)))


@pytest.mark.usefixtures("isa")
@each_half
@pytest.mark.parametrize("wide", [np.float32, np.float64])
def test_every_half_value_widens_exactly(dtype, wide):
    values = from_bits(np.arange(2**16), dtype)
    assert_same_bits(eltwise([values], dtype=wide), references.widen(values, wide))


@pytest.mark.parametrize(
    "spelling", ["float16", "f2", ">f2", np.dtype(np.float16), "bfloat16", float]
)
def test_dtype_takes_what_numpy_takes_and_the_result_is_native(spelling):
    assert ndtri([0.25], dtype=spelling).dtype == np.dtype(spelling).newbyteorder("=")
