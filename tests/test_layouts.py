"""An elementwise value depends on nothing but its inputs: not on length, position or layout."""

import array
import itertools
from functools import partial

import numpy as np
import pytest

from ascend_ops import eltwise, kl_div, ndtri, one_hot
from ascend_ops.testing import assert_within_ulp
from tests.arrays import LAYOUTS, LENGTHS, coin_flips, each_float, special_values, uniform
from tests.calls import CALLS, ELEMENTWISE, REDUCING, each_call
from tests.checks import assert_same_bits, check_kl_div

# Innermost runs on both sides of where strided data stops being gathered across rows.
SHAPES = [(), (1,), (0, 3), (131,), (50, 3), (7, 31), (5, 33), (3, 65), (2, 3, 1, 5, 4), (3, 2100)]


@pytest.mark.usefixtures("isa")
@each_call(*ELEMENTWISE)
@each_float
def test_every_length_gives_the_same_values_and_writes_nothing_else(call, dtype):
    period, size = 61, max(LENGTHS) + 8
    a, b = uniform(period, dtype), uniform(period, dtype, seed=1)
    one_by_one = np.array([call(*pair) for pair in zip(a, b, strict=True)])
    a, b, expected = (np.tile(values, size // period + 1) for values in (a, b, one_by_one))
    for length in LENGTHS:
        run = slice(start := length % 7 + 1, start + length)
        fenced = np.full(run.stop + 64, 9, dtype)
        call(a[run], b[run], out=fenced[run])
        assert_same_bits(fenced[run], expected[run])
        assert np.all(np.delete(fenced, run) == 9)


@pytest.mark.usefixtures("isa")
@each_call(*ELEMENTWISE)
@each_float
def test_every_layout_gives_the_same_bits(call, dtype):
    for shape in SHAPES:
        a, b = uniform(shape, dtype), uniform(shape, dtype, seed=1)
        expected = call(a, b)
        for layout in LAYOUTS.values():
            assert_same_bits(call(layout(a), layout(b)), expected)
            assert_same_bits(call(layout(a), b), expected)
            assert_same_bits(call(a, b, out=layout(np.zeros_like(a))), expected)


@each_call("ndtri", "kl_div", "weighted_sum")
@pytest.mark.parametrize("shape", [(30_011, 5), (401, 397), (3, 50_021), (53, 59, 61)])
def test_large_strided_arrays_split_among_threads(call, shape, threads):
    a, b = uniform(shape, np.float32), uniform(shape, np.float16, seed=1)
    threads(1)
    expected = call(a, b)
    threads(3)
    for layout in LAYOUTS.values():
        assert_same_bits(call(layout(a), b), expected)
        assert_same_bits(call(layout(a), layout(b), out=layout(np.zeros_like(a))), expected)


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


@each_call(*ELEMENTWISE)
@pytest.mark.parametrize("source", [(), (70,), (5, 1), (3, 1, 70)])
def test_zero_strides(call, source):
    a, b = np.broadcast_to(uniform(source, np.float32), (3, 5, 70)), uniform((3, 5, 70), np.float32)
    assert_same_bits(call(a, b), call(a.copy(), b))
    assert_same_bits(call(a, a), call(a.copy(), a.copy()))


@each_call()
def test_the_highest_rank_that_numpy_allows(call):
    a, b = uniform((2,) * 7).T, uniform((2,) * 7, seed=1)
    shape = (2,) * 4 + (1,) * 57 + (2,) * 3
    assert_within_ulp(np.squeeze(call(a.reshape(shape), b.reshape(shape))), call(a, b), 4)


@each_call()
def test_read_only_memory_maps(call, tmp_path):
    pair = uniform((2, 9, 70), np.float32)
    np.save(tmp_path / "pair.npy", pair)
    assert_same_bits(call(*np.load(tmp_path / "pair.npy", mmap_mode="r")), call(*pair))


@each_call()
@pytest.mark.parametrize("layout", ["contiguous", "byte_swapped", "unaligned"])
def test_inputs_are_left_alone_and_the_result_is_new_and_native(call, layout):
    pair = [LAYOUTS[layout](uniform((9, 70), seed=seed)) for seed in (0, 1)]
    before = [a.tobytes() for a in pair]
    result = call(*pair)
    assert result.dtype.isnative
    assert [a.tobytes() for a in pair] == before
    assert not any(np.shares_memory(result, a) for a in pair)


class Wrapper:
    def __init__(self, values):
        self.values = np.array(values)

    def __array__(self, dtype=None, copy=None):
        return self.values


@each_call()
@pytest.mark.parametrize(
    "convert", [list, tuple, Wrapper, lambda v: array.array("d", v), lambda v: np.array(v).data]
)
def test_whatever_asarray_takes(call, convert):
    a, b = [0.25, 0.5, 0.125], [0.5, 0.125, 0.375]
    assert_same_bits(call(convert(a), convert(b)), call(np.array(a), np.array(b)))


def test_indices_may_be_a_range():
    assert_same_bits(one_hot(range(3)), np.eye(3, dtype=np.float32))


@each_float
def test_a_result_of_rank_zero_is_a_numpy_scalar(dtype):
    for a in (dtype(0.25), np.array(0.25, dtype)):
        assert {type(call(a, a)) for call in ELEMENTWISE.values()} == {dtype}
    a = uniform(3, dtype)
    assert {type(call(a, a, dtype=dtype)) for call in REDUCING.values()} == {dtype}
    assert type(ndtri(0.25)) is np.float64


@pytest.mark.filterwarnings("error")
@each_float
def test_no_floating_point_warnings(dtype):
    a, b = np.meshgrid(*[special_values(dtype)] * 2)
    with np.errstate(all="raise"):
        for call in CALLS.values():
            assert np.isnan(call(a, b, dtype=np.float16)).any()
        assert np.isnan(CALLS["kl_div_mean"](a[:0], b[:0]))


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


PAIRWISE = {
    **{mode: partial(eltwise, mode=mode, broadcast=True) for mode in ("sum", "product", "max")},
    "weighted_sum": partial(eltwise, coeff=[0.3, -2], broadcast=True),
    "kl_div": lambda pair, **options: kl_div(*pair, "none", **options),
    "kl_div_log_target": lambda pair, **options: kl_div(*pair, "none", True, **options),
}


@pytest.mark.usefixtures("isa")
@pytest.mark.parametrize("call", PAIRWISE.values(), ids=PAIRWISE)
@each_float
def test_an_input_with_one_value_to_a_line_gives_the_bits_of_its_full_copy(call, dtype):
    values = special_values(dtype)[:, None]
    swapped = LAYOUTS["byte_swapped"](values)
    for length in 64, 77, 4099:
        full = uniform((len(values), length), dtype)
        for column in values, swapped, values[::-1], values.astype(np.float64), values[4:5]:
            spread = np.broadcast_to(column, full.shape).copy()
            for other in full, LAYOUTS["reversed"](full), LAYOUTS["fortran"](full):
                assert_same_bits(call([other, column]), call([full, spread]))
                assert_same_bits(call([column, other]), call([spread, full]))
        target = full.copy()
        expected = call([full, values])
        assert_same_bits(call([target, values], out=target), expected)


@pytest.mark.parametrize("call", PAIRWISE.values(), ids=PAIRWISE)
@pytest.mark.parametrize("shape", [(1, 200_003), (3001, 70), (70, 3001)])
def test_one_value_to_a_line_over_many_tiles(call, shape, threads):
    threads(3)
    full, column = uniform(shape, np.float32), uniform((shape[0], 1), np.float16, seed=1)
    expected = call([full, np.broadcast_to(column, shape).copy()])
    for layout in LAYOUTS.values():
        assert_same_bits(call([layout(full), column]), expected)
        assert_same_bits(call([full, column], out=layout(np.zeros_like(full))), expected)


@pytest.mark.parametrize("call", PAIRWISE.values(), ids=PAIRWISE)
def test_a_repeated_line_that_needs_converting(call):
    full, row = uniform((301, 130), np.float32), uniform(130, np.float16, seed=1)
    spread = np.broadcast_to(row, full.shape).copy()
    for layout in LAYOUTS.values():
        assert_same_bits(call([layout(full), layout(row)]), call([full, spread]))
        assert_same_bits(call([layout(row), layout(full)]), call([spread, full]))


@pytest.mark.parametrize("call", PAIRWISE.values(), ids=PAIRWISE)
@pytest.mark.parametrize("length", [5, 77, 50_021])
def test_reversed_arrays_in_place(call, length):
    a, b = uniform(length, np.float32), uniform(length, np.float32, seed=1)
    expected = call([a, b])
    call([a[::-1], b[::-1]], out=a[::-1])
    assert_same_bits(a, expected)
