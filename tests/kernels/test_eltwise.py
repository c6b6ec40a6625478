"""`eltwise`: the bits of each mode, for every number of inputs."""

import itertools

import ml_dtypes
import numpy as np
import pytest

from ascend_ops import EltwiseMode, bfloat16, eltwise
from tests.support import references
from tests.support.arrays import FLOATS, each_float, each_half, from_bits, normal, special_values
from tests.support.checks import assert_same_bits

pytestmark = pytest.mark.usefixtures("isa")
each_mode = pytest.mark.parametrize("mode", ["product", "sum", "max"])


def check(inputs, mode):
    dtype = references.promote(*inputs)
    expected = references.eltwise(inputs, mode, references.working_precision(dtype))
    assert_same_bits(eltwise(inputs, mode), references.round_to(expected, dtype))


@each_float
@each_mode
def test_every_count_has_the_bits_of_the_numpy_loop(dtype, mode):
    inputs = list(normal((32, 203), dtype, scale=2))
    for count in range(1, 33):
        check(inputs[:count], mode)


@each_float
@each_mode
def test_many_long_inputs(dtype, mode):
    check(list(normal((32, 2**14 + 5), dtype, scale=2)), mode)


@each_mode
@pytest.mark.parametrize("dtypes", [FLOATS[:2], FLOATS[:3], FLOATS, [np.int8, np.float16, bool]])
def test_many_inputs_of_mixed_dtypes_and_strides(mode, dtypes):
    rows = np.abs(normal((32, 6002), scale=2))
    steps, dtypes = itertools.cycle([1, 2, -1, -2, 1]), itertools.cycle(dtypes)
    check([row.astype(next(dtypes))[:: next(steps)][:3001] for row in rows], mode)


@each_float
@each_mode
@pytest.mark.parametrize("count", [1, 2, 3])
def test_every_combination_of_special_values(dtype, mode, count):
    values = np.append(special_values(dtype), ml_dtypes.finfo(dtype).max)
    check(np.meshgrid(*[values] * count), mode)


@each_float
def test_max_puts_positive_zero_above_negative_zero(dtype):
    a, b = np.array([[0.0, -0.0, -0.0], [-0.0, 0.0, -0.0]], dtype)
    assert_same_bits(eltwise([a, b], "max"), np.array([0.0, 0.0, -0.0], dtype))


@each_float
def test_max_keeps_a_nan_from_any_input(dtype):
    inputs = np.where(np.eye(32, dtype=bool), np.nan, np.inf).astype(dtype)
    assert np.isnan(eltwise(inputs, "max")).all()


@each_half
@pytest.mark.parametrize("count", [2, 9])
def test_max_of_every_half_value_and_each_special_one(dtype, count):
    every = from_bits(np.arange(2**16), dtype)
    for other in [*special_values(dtype), *from_bits([0x7FFF, 0xFFFF, 0xFF81, 0xFC01], dtype)]:
        inputs = [every, *[np.full_like(every, other)] * (count - 1)]
        with np.errstate(invalid="ignore"):
            expected = references.eltwise(inputs[:2], "max", np.float32).astype(dtype)
        assert_same_bits(eltwise(inputs, "max"), expected)
        assert_same_bits(eltwise(inputs[::-1], "max"), expected)


@pytest.mark.parametrize("weight", [1 + 2**-8, 1 + 2**-8 + 2**-23, 1 + 2**-8 - 2**-23, 1.5, 0.3])
def test_every_bfloat16_product_rounds_to_nearest_even(weight):
    every = from_bits(np.arange(2**16), bfloat16)
    for values in (every, np.roll(every, 1)):
        with np.errstate(all="ignore"):
            product = values.astype(np.float32) * np.float32(weight)
        assert_same_bits(eltwise([values], coeff=[weight]), references.round_to(product, bfloat16))


@each_float
def test_a_nan_weight_gives_nan_whatever_its_payload(dtype):
    for weight in np.uint64([2**63 - 1, 2**64 - 1]).view(np.float64):
        assert np.isnan(eltwise(np.ones((2, 70), dtype), coeff=[1, weight])).all()


@each_float
@pytest.mark.parametrize("count", [1, 2, 3, 4, 5, 8, 9, 17, 31, 32])
def test_a_weighted_sum_is_a_chain_of_fused_steps(dtype, count):
    inputs, coeff = list(normal((count, 37), dtype)), normal(count, seed=1)
    expected = references.weighted_sum(inputs, coeff, references.working_precision(dtype))
    assert_same_bits(eltwise(inputs, "sum", coeff), references.round_to(expected, dtype))


@each_float
def test_a_zero_weight_does_not_hide_nan_or_infinity(dtype):
    inputs = np.array([[1, 1, 1], [np.nan, np.inf, 5]], dtype)
    assert_same_bits(eltwise(inputs, coeff=[2, 0]), np.array([np.nan, np.nan, 2], dtype))


@each_float
def test_weights_of_one_change_nothing(dtype):
    inputs = np.meshgrid(*[special_values(dtype)] * 2)
    for coeff in ([], (), np.empty(0), [1, 1], np.ones(2, bfloat16), (np.int8(1), 1.0)):
        assert_same_bits(eltwise(inputs, coeff=coeff), eltwise(inputs))


@each_mode
def test_empty_weights_suit_every_mode(mode):
    inputs = normal((2, 5))
    assert_same_bits(eltwise(inputs, mode, []), eltwise(inputs, mode))


@each_half
def test_half_precision_is_rounded_only_at_the_end(dtype):
    big = dtype(4096)
    assert eltwise([big, dtype(1), -big]) == 1
    assert eltwise([big, big, dtype(2**-14)], "product") == 1024
    assert eltwise([dtype(2**-14)], coeff=[2**20]) == 64


def test_inputs_are_taken_left_to_right():
    assert eltwise(np.float32([2**24, 1, 1, -(2**24)])) == 0
    assert eltwise(np.float32([1, 1, 2**24, -(2**24)])) == 2


@pytest.mark.parametrize("mode", EltwiseMode)
def test_a_mode_is_a_name_a_number_or_an_enum(mode):
    expected = {"PRODUCT": (0, 6), "SUM": (1, 5), "MAX": (2, 3)}[mode.name]
    for spelling in (mode, mode.name.lower(), int(mode), np.int64(mode)):
        assert (mode, eltwise([2.0, 3.0], spelling)) == expected


@each_mode
def test_inputs_are_a_sequence_or_the_first_axis_of_an_array(mode):
    stacked = normal((4, 3, 5)).transpose(1, 0, 2)
    expected = references.eltwise(list(stacked), mode, np.float64)
    for inputs in (stacked, list(stacked), tuple(stacked), stacked.tolist()):
        assert_same_bits(eltwise(inputs, mode), expected)


@each_mode
def test_a_single_input_is_copied(mode):
    stacked = normal((1, 5))
    assert not np.shares_memory(eltwise(stacked, mode), stacked)
    assert not np.shares_memory(eltwise([stacked], mode), stacked)
