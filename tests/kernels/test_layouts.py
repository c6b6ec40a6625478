"""An elementwise value depends on nothing but its inputs: not on length, position or layout."""

import itertools

import numpy as np
import pytest

from ascend_ops import eltwise
from ascend_ops.testing import assert_within_ulp
from tests.support.arrays import (
    LAYOUTS,
    LENGTHS,
    MOST_AXES,
    coin_flips,
    each_float,
    special_values,
    uniform,
)
from tests.support.catalogue import ELEMENTWISE, FLOAT_PATHS, REDUCING, each_case, has_two_floats
from tests.support.checks import assert_same_bits, check_kl_div

# Innermost runs on both sides of where strided data stops being gathered across rows.
SHAPES = [(), (1,), (0, 3), (131,), (50, 3), (7, 31), (5, 33), (3, 65), (2, 3, 1, 5, 4), (3, 2100)]


@pytest.mark.usefixtures("isa")
@each_case(ELEMENTWISE)
@each_float
def test_every_length_gives_the_same_values_and_writes_nothing_else(case, dtype):
    period, size = 61, max(LENGTHS) + 8
    arrays = case.arrays(dtype, (period,))
    one_by_one = np.array([*map(case, *arrays)])
    *arrays, expected = (np.tile(values, size // period + 1) for values in (*arrays, one_by_one))
    for length in LENGTHS:
        run = slice(start := length % 7 + 1, start + length)
        fenced = np.full(run.stop + 64, 9, dtype)
        fence = fenced.copy()
        case(*(each[run] for each in arrays), out=fenced[run])
        fence[run] = expected[run]
        assert_same_bits(fenced, fence)


@pytest.mark.usefixtures("isa")
@each_case(ELEMENTWISE)
@each_float
def test_every_layout_gives_the_same_bits(case, dtype):
    for shape in SHAPES:
        first, *others = arrays = case.arrays(dtype, shape)
        expected = case(*arrays)
        for layout in LAYOUTS.values():
            assert_same_bits(case(*map(layout, arrays)), expected)
            assert_same_bits(case(layout(first), *others), expected)
            assert_same_bits(case(*arrays, out=layout(np.zeros_like(first))), expected)


@each_case({name: ELEMENTWISE[name] for name in ("ndtri", "kl_div", "weighted_three")})
@pytest.mark.parametrize("shape", [(30_011, 5), (401, 397), (3, 50_021), (53, 59, 61)])
def test_large_strided_arrays_split_among_threads(case, shape, threads):
    a, b = uniform(shape, np.float32), uniform(shape, np.float16, seed=1)
    threads(1)
    expected = case.of(a, b)
    threads(3)
    for layout in LAYOUTS.values():
        assert_same_bits(case.of(layout(a), b), expected)
        assert_same_bits(case.of(layout(a), layout(b), out=layout(np.zeros_like(a))), expected)


@each_float
def test_transposed_tiles_with_every_ragged_edge(dtype):
    for shape in itertools.product([*range(1, 19), 67, 131], [2, 8, 9, 64, 71, 263]):
        a, b = uniform(shape, dtype), uniform(shape, dtype, seed=1)
        expected = eltwise([a, b])
        assert_same_bits(eltwise([a, np.asfortranarray(b)]), expected)
        assert_same_bits(eltwise([a, b], out=np.zeros_like(a, order="F")), expected)


@pytest.mark.parametrize("count", [1, 3, 32])
@pytest.mark.parametrize("dtype", [np.int8, np.float16, ">f4", np.int64])
def test_the_largest_transposed_tiles(count, dtype, threads):
    threads(1)
    a = (8 * uniform((520, 1024))).astype(np.int8)
    turned = np.asfortranarray(a.astype(dtype))
    for result_dtype in np.float16, np.float32:
        out = np.zeros(a.shape, result_dtype)
        assert np.array_equal(eltwise([turned] * count, out=out), count * a.astype(int))


@pytest.mark.usefixtures("isa")
@each_float
@pytest.mark.parametrize(
    ("shape", "axis"), [((131, 259), None), ((5, 3, 67), None), ((3, 70, 129), (1, 2))]
)
def test_a_sum_with_one_operand_transposed(dtype, shape, axis, threads):
    threads(3)
    x, target = -uniform(shape, dtype), uniform(shape, dtype, seed=1)
    turned = target.swapaxes(-1, -2).copy().swapaxes(-1, -2)
    for where in None, coin_flips(shape):
        check_kl_div(x, turned, "mean", axis=axis, where=where)
        check_kl_div(x.astype(np.float64), turned, "sum", axis=axis, where=where)


@each_case(ELEMENTWISE)
@pytest.mark.parametrize("source", [(), (70,), (5, 1), (3, 1, 70)])
def test_zero_strides(case, source):
    a, b = np.broadcast_to(uniform(source, np.float32), (3, 5, 70)), uniform((3, 5, 70), np.float32)
    assert_same_bits(case.of(a, b), case.of(a.copy(), b))
    assert_same_bits(case.of(a, a), case.of(a.copy(), a.copy()))


@each_case(FLOAT_PATHS)
def test_the_highest_rank_that_numpy_allows(case):
    a, b = uniform((2,) * 7).T, uniform((2,) * 7, seed=1)
    shape = (2,) * 4 + (1,) * (MOST_AXES - 7) + (2,) * 3
    assert_within_ulp(np.squeeze(case.of(a.reshape(shape), b.reshape(shape))), case.of(a, b), 4)


@pytest.mark.filterwarnings("error")
@each_float
def test_no_floating_point_warnings(dtype):
    a, b = np.meshgrid(*[special_values(dtype)] * 2)
    with np.errstate(all="raise"):
        for case in FLOAT_PATHS.values():
            assert np.isnan(case.of(a, b, dtype=np.float16)).any()
        assert np.isnan(REDUCING["kl_div_mean"](a[:0], b[:0]))


@pytest.mark.parametrize("count", [1, 3])
@pytest.mark.parametrize("shape", [(1, 1), (5, 1)])
@pytest.mark.parametrize("dtype", ["f4", ">f4", "f2"])
def test_an_input_that_is_constant_through_many_tiles(dtype, shape, count, threads):
    threads(count)
    x = np.arange(5 * 40_009, dtype=np.float32).reshape(5, -1)
    first, last = (np.arange(2, 2 + shape[0]).reshape(shape).astype(dtype) for _ in range(2))
    for middle in x, x[:, ::-1]:
        actual = eltwise([first, middle, last], "sum", [1, 1, 2], broadcast=True)
        assert np.array_equal(actual, first + middle + 2 * last)


@pytest.mark.usefixtures("isa")
@each_case(ELEMENTWISE, has_two_floats)
@each_float
def test_an_input_with_one_value_to_a_line_gives_the_bits_of_its_full_copy(case, dtype):
    values = special_values(dtype)[:, None]
    swapped = LAYOUTS["byte_swapped"](values)
    for length in 64, 77, 4099:
        full = uniform((len(values), length), dtype)
        for column in values, swapped, values[::-1], values.astype(np.float64), values[4:5]:
            spread = np.broadcast_to(column, full.shape).copy()
            for other in full, LAYOUTS["reversed"](full), LAYOUTS["fortran"](full):
                assert_same_bits(case(other, column), case(full, spread))
                assert_same_bits(case(column, other), case(spread, full))
        target = full.copy()
        expected = case(full, values)
        assert_same_bits(case(target, values, out=target), expected)


@each_case(ELEMENTWISE, has_two_floats)
@pytest.mark.parametrize("shape", [(1, 200_003), (3001, 70), (70, 3001)])
def test_one_value_to_a_line_over_many_tiles(case, shape, threads):
    threads(3)
    full, column = uniform(shape, np.float32), uniform((shape[0], 1), np.float16, seed=1)
    expected = case(full, np.broadcast_to(column, shape).copy())
    for layout in LAYOUTS.values():
        assert_same_bits(case(layout(full), column), expected)
        assert_same_bits(case(full, column, out=layout(np.zeros_like(full))), expected)


@each_case(ELEMENTWISE, has_two_floats)
def test_a_repeated_line_that_needs_converting(case):
    full, row = uniform((301, 130), np.float32), uniform(130, np.float16, seed=1)
    spread = np.broadcast_to(row, full.shape).copy()
    for layout in LAYOUTS.values():
        assert_same_bits(case(layout(full), layout(row)), case(full, spread))
        assert_same_bits(case(layout(row), layout(full)), case(spread, full))


@each_case(ELEMENTWISE, has_two_floats)
@pytest.mark.parametrize("length", [5, 77, 50_021])
def test_reversed_arrays_in_place(case, length):
    a, b = uniform(length, np.float32), uniform(length, np.float32, seed=1)
    expected = case(a, b)
    case(a[::-1], b[::-1], out=a[::-1])
    assert_same_bits(a, expected)
