"""`one_hot`: every axis and dtype, and what becomes of indices that are out of range."""

import itertools

import numpy as np
import pytest

from ascend_ops import bfloat16, one_hot
from tests.support import references
from tests.support.arrays import FLOATS, INTEGERS, LENGTHS, each_float, each_layout
from tests.support.checks import assert_same_bits

each_index_dtype = pytest.mark.parametrize("index_dtype", INTEGERS)
each_end_axis = pytest.mark.parametrize("axis", [0, -1])
each_policy = pytest.mark.parametrize("out_of_range", ["off", "raise", "wrap"])


def indices(shape, low, high, dtype=np.int64):
    return np.random.default_rng(0).integers(low, high, shape).astype(dtype)


@pytest.mark.usefixtures("isa")
@pytest.mark.parametrize("index_dtype", [np.uint8, np.int32, np.int64])
@pytest.mark.parametrize("depth_dtype", [np.int32, np.int64])
@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.int8, np.uint8, np.int32, np.int64])
def test_the_cann_dtype_combinations(index_dtype, depth_dtype, dtype):
    x = indices((3, 11), -2, 9, index_dtype)
    depth, on, off = np.array([7], depth_dtype), np.array([5], dtype), np.array([2], dtype)
    for axis in range(-3, 3):
        expected = references.one_hot(x, 7, 5, 2, axis, dtype=dtype)
        assert_same_bits(one_hot(x, depth, on, off, axis), expected)


@pytest.mark.parametrize("index_dtype", [bool, *INTEGERS])
def test_every_index_dtype_with_every_result_dtype(index_dtype):
    x = indices(50, 0, 6, index_dtype)
    for dtype, (on, off), axis in itertools.product(
        [bool, *INTEGERS, *FLOATS], [(1, 0), (0, 1)], [0, 1]
    ):
        expected = references.one_hot(x, 5, on, off, axis, dtype=dtype)
        assert_same_bits(one_hot(x, 5, on, off, axis, dtype=dtype), expected)


@pytest.mark.parametrize("shape", [(), (1,), (0,), (2, 0, 3), (4, 1, 5), (2, 3, 4, 5)])
@pytest.mark.parametrize("depth", [0, 1, 6])
def test_every_axis(shape, depth):
    x = indices(shape, -1, 7)
    for axis in range(-x.ndim - 1, x.ndim + 1):
        assert_same_bits(one_hot(x, depth, axis=axis), references.one_hot(x, depth, axis=axis))


@pytest.mark.usefixtures("isa")
@each_end_axis
@pytest.mark.parametrize("dtype", [np.uint8, np.float16, np.float32, np.int64])
@pytest.mark.parametrize("off", [0, 3])
def test_every_count_and_depth(axis, dtype, off):
    for length in LENGTHS:
        for count, depth in [(length, 3), (3, length)]:
            x = indices(count, -1, depth + 1)
            expected = references.one_hot(x, depth, 1, off, axis, dtype=dtype)
            assert_same_bits(one_hot(x, depth, 1, off, axis, dtype=dtype), expected)


@pytest.mark.usefixtures("isa")
@each_end_axis
@pytest.mark.parametrize("dtype", [np.uint8, np.float16, np.float32, np.int64])
def test_an_index_that_only_looks_in_range_when_narrowed(axis, dtype):
    for depth, outside in itertools.product(
        [3, 16, 64], [64, 127, 128, 255, 256, 257, 2**32 + 1, -255, -(2**63), 2**63 - 1]
    ):
        x = indices(99, 0, depth)
        x[40] = outside
        expected = references.one_hot(x, depth, 5, 2, axis, dtype=dtype)
        assert_same_bits(one_hot(x, depth, 5, 2, axis, dtype=dtype), expected)


@pytest.mark.parametrize("dtype", [np.uint8, np.float16, np.float32, np.int64])
@pytest.mark.parametrize(
    ("shape", "depth"), [((30_011,), 2), ((71, 73), 16), ((40_009,), 7), ((7, 37), 1031)]
)
def test_threads_share_a_leading_axis(dtype, shape, depth, threads):
    x = indices(shape, -1, depth + 1, np.int32)
    expected = references.one_hot(x, depth, 5, 2, 0, dtype=dtype)
    for count in (1, 2, 5):
        threads(count)
        assert_same_bits(
            one_hot(x, depth, 5, 2, 0, out=np.zeros_like(expected, order="C")), expected
        )


@pytest.mark.parametrize("off", [0, 0.25])
@pytest.mark.parametrize(("shape", "depth"), [((37, 41), 1024), ((301, 307), 16), ((2, 3), 300001)])
def test_large_results_fresh_and_over_old_contents(shape, depth, off, threads):
    threads(3)
    x = indices(shape, -2, depth + 1)
    for axis in range(3):
        expected = references.one_hot(x, depth, 1, off, axis, ignore_index=-2)
        for out in (None, np.full(expected.shape, 9, np.float32)):
            result = one_hot(x, depth, 1.0, off, axis, ignore_index=-2, out=out)
            assert_same_bits(result, expected)


@each_layout
@pytest.mark.parametrize("dtype", [np.uint8, bfloat16, np.float32, np.int64])
@pytest.mark.parametrize("shape", [(), (3, 4), (2, 3, 70)])
def test_any_layout_of_indices_and_out(layout, dtype, shape):
    x = np.asarray(indices(shape, -2, 6, np.int32))
    for axis in range(x.ndim + 1):
        expected = references.one_hot(x, 5, 7, 2, axis, dtype=dtype, ignore_index=-2)
        assert_same_bits(one_hot(layout(x), 5, 7, 2, axis, ignore_index=-2, dtype=dtype), expected)
        out = layout(np.ones_like(expected))
        assert one_hot(x, 5, 7, 2, axis, ignore_index=-2, out=out) is out
        assert_same_bits(out, expected)


def test_broadcast_indices():
    x = np.broadcast_to(indices((4, 1), 0, 3), (2, 4, 70))
    assert_same_bits(one_hot(x, axis=1), references.one_hot(x, 3, axis=1))


@each_end_axis
def test_out_may_hold_the_indices_and_the_other_arguments(axis):
    out = indices((300, 300), 0, 300)
    out[-1, :3] = 300, 8, 4
    expected = references.one_hot(out[5], 300, 8, 4, axis, dtype=np.int64)
    one_hot(out[5], out[-1, 0:1], out[-1, 1:2], out[-1, 2:3], axis, out=out)
    assert_same_bits(out, expected)


@pytest.mark.parametrize(
    ("x", "options", "shape"),
    [
        ([2, 0, 4], {}, (3, 5)),
        (3, {}, (4,)),
        ([True, False], {}, (2, 2)),
        ([-3, -7], {}, (2, 0)),
        ([], {}, (0, 0)),
        ([], {"depth": 4}, (0, 4)),
        ([[], []], {"depth": 4}, (2, 0, 4)),
        (np.uint8([255, 0]), {}, (2, 256)),
        (np.int8([127]), {}, (1, 128)),
        (np.uint8([255, 2]), {"ignore_index": 255}, (2, 3)),
        ([9, 9], {"ignore_index": 9}, (2, 0)),
        ([1], {"depth": np.uint8(3)}, (1, 3)),
        ([1], {"depth": np.array(3)}, (1, 3)),
        ([1], {"depth": np.array([[3]], ">i2")}, (1, 3)),
    ],
)
def test_depth(x, options, shape):
    assert one_hot(x, **options).shape == shape


@pytest.mark.parametrize("position", [0, 77, 2**17, -1])
def test_the_largest_index_is_found_anywhere(position):
    x = np.zeros(2**18 + 3, np.int16)
    x[position] = 2
    assert one_hot(x, dtype=bool).shape == (x.size, 3)


@pytest.mark.parametrize(
    ("on", "off", "dtype"),
    [
        (None, None, np.float32),
        (True, None, bool),
        (None, True, bool),
        (True, False, bool),
        (5, None, np.int64),
        (None, -1, np.int64),
        (5, False, np.int64),
        (0.75, None, np.float32),
        (1, 0.25, np.float32),
        (np.int8(5), None, np.int8),
        (5, np.uint8(2), np.uint8),
        (np.int32(5), 2.0, np.int32),
        (np.True_, None, bool),
        (np.float64(0.1), 0, np.float64),
        (np.array([[0.75]], ">f2"), 0.25, np.float16),
        (bfloat16(0.75), None, bfloat16),
        (np.int8(-5), np.uint8(200), np.int16),
        (np.float16(2), np.int32(1), np.float64),
        (bfloat16(2), np.float16(1), np.float32),
    ],
)
def test_the_values_pick_the_dtype(on, off, dtype):
    pair = [1 if on is None else np.ravel(on)[0], 0 if off is None else off]
    assert_same_bits(one_hot(0, 2, on, off), np.array(pair, dtype))
    assert_same_bits(one_hot(0, 2, on, off, dtype=np.float64), np.array(pair, np.float64))


@pytest.mark.parametrize("dtype", INTEGERS)
def test_integer_values_reach_the_ends_of_their_dtype(dtype):
    info = np.iinfo(dtype)
    expected = np.array([info.max, info.min], dtype)
    assert_same_bits(one_hot(0, 2, info.max, info.min, dtype=dtype), expected)
    for beyond in (info.max + 1, info.min - 1, float(info.max + 1)):
        with pytest.raises(ValueError, match="on_value"):
            one_hot(0, 2, beyond, dtype=dtype)


@each_float
@pytest.mark.parametrize(
    "value", [0.1, -0.0, 1e-7, 1e-300, 65519, -np.inf, np.nan, 1 + 2**-8 + 2**-40]
)
def test_values_round_once_to_a_float_dtype(dtype, value):
    expected = references.round_to([value, 1, value], dtype)
    assert_same_bits(one_hot(0, 1, value, dtype=dtype), expected[:1])
    assert_same_bits(one_hot(1, 3, 1, value, dtype=dtype), expected)


@pytest.mark.parametrize("kind", [int, np.int64])
def test_a_long_integer_value_rounds_once(kind):
    assert one_hot(0, 1, kind(2**60 + 2**36 + 1), dtype=np.float32)[0] == 2**60 + 2**37


@each_index_dtype
@each_end_axis
@pytest.mark.parametrize("out_of_range", ["off", "wrap"])
def test_indices_out_of_range(index_dtype, axis, out_of_range):
    info = np.iinfo(index_dtype)
    far = [info.min, info.min + 1, info.max, info.max - 1, 2**32 + 1, 1 - 2**32, 2**63 + 1]
    x = np.array([i for i in [*range(-6, 7), *far] if info.min <= i <= info.max], index_dtype)
    expected = references.one_hot(x, 4, 1, -1, axis, dtype=np.int64, wrap=out_of_range == "wrap")
    assert_same_bits(one_hot(x, 4, 1, -1, axis, out_of_range=out_of_range), expected)


def test_wrap_counts_from_the_end():
    assert one_hot([-1, -3, -4], 3, out_of_range="wrap").tolist() == [[0, 0, 1], [1, 0, 0], [0] * 3]
    assert one_hot(np.int8(-1), 1000, out_of_range="wrap").argmax() == 999


@each_layout
@pytest.mark.parametrize("index", [np.int8(-1), np.int32(17), np.uint64(2**64 - 1)])
def test_raise_names_the_index_and_its_position_and_writes_nothing(layout, index):
    x = np.zeros((300, 200), index.dtype)
    x[298, 123] = index
    out = np.full((300, 200, 17), 9, np.uint8)
    with pytest.raises(ValueError, match=r"298, 123") as error:
        one_hot(layout(x), 17, out_of_range="raise", out=out)
    assert str(index) in str(error.value)
    assert np.all(out == 9)


@pytest.mark.parametrize(("x", "depth"), [([0], 0), ([2, -1], None), (5, 5)])
def test_raise_holds_for_empty_results_and_inferred_depths(x, depth):
    with pytest.raises(ValueError, match=str(np.ravel(x)[-1])):
        one_hot(x, depth, out_of_range="raise")


@each_policy
@each_end_axis
@pytest.mark.parametrize(
    "ignored", [np.int64(-100), np.uint8(255), np.int8(-1), np.int32(1), np.uint64(2**64 - 1)]
)
def test_an_ignored_index_gives_zeros(out_of_range, axis, ignored):
    x = np.array([0, ignored, 2], ignored.dtype)
    expected = np.moveaxis(np.array([[7, 4, 4], [0, 0, 0], [4, 4, 7]]), -1, axis)
    for ignore_index, depth in itertools.product([ignored, int(ignored)], [3, None]):
        result = one_hot(x, depth, 7, 4, axis, out_of_range=out_of_range, ignore_index=ignore_index)
        assert_same_bits(result, expected)


@pytest.mark.parametrize(
    ("index", "ignore_index"),
    [
        (np.uint8(156), -100),
        (np.int8(-1), 255),
        (np.uint64(2**64 - 1), -1),
        (np.uint64(2**63), 2**63 - 1),
    ],
)
def test_ignore_index_is_compared_by_value(index, ignore_index):
    assert one_hot(index, 2, 7, 4, ignore_index=ignore_index).tolist() == [4, 4]


@pytest.mark.parametrize("dtype", [np.uint8, np.float16, np.int32, np.float64])
@pytest.mark.parametrize("axis", [0, 1, -1])
def test_few_classes_write_all_of_out_and_nothing_beside_it(dtype, axis):
    for depth in [*range(1, 35), 63, 64, 65, 127, 128, 129]:
        for count in (1, 7, 259, 1031):
            x = np.arange(2 * count).reshape(2, count) * 7 % (depth + 2) - 1
            expected = np.moveaxis(np.where(x[..., None] == np.arange(depth), 5, 3), -1, axis)
            guarded = np.full(expected.size + 256, 9, dtype)
            out = one_hot(x, depth, 5, 3, axis, out=guarded[128:-128].reshape(expected.shape))
            assert np.array_equal(out, expected), (depth, count)
            assert np.count_nonzero(guarded == 9) == 256


@pytest.mark.parametrize("dtype", [np.uint8, np.float16, np.float32, np.int64])
@pytest.mark.parametrize("axis", [0, 1, 2])
@pytest.mark.parametrize(("ignored", "off"), [(1, 3), (1, 0), (-1, 3)])
def test_many_ignored_indices_in_each_way_of_writing(dtype, axis, ignored, off, threads):
    threads(3)
    for depth, count in itertools.product([2, 9, 64, 131], [5, 300, 2500]):
        x = np.random.default_rng(0).integers(-1, depth + 1, (7, count))
        expected = references.one_hot(x, depth, 5, off, axis, dtype=dtype, ignore_index=ignored)
        for order in "CF":
            out = np.full(expected.shape, 9, dtype, order)
            one_hot(x, depth, 5, off, axis, ignore_index=ignored, out=out)
            assert np.array_equal(out, expected), (depth, count, order)
