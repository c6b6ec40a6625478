"""Arguments as users hold them: float8, floats for integers, sequences, subclasses."""

import collections

import ml_dtypes
import numpy as np
import pytest

from ascend_ops import (
    backward,
    compare_logits,
    cross_entropy_with_logits,
    eltwise,
    kl_div,
    kl_div_with_logits,
    ndtri,
    one_hot,
    sparse_kl_div_with_logits,
)
from tests.support.arrays import (
    FLOATS,
    LAYOUTS,
    coin_flips,
    each_float,
    each_layout,
    uniform,
    widened,
)
from tests.support.catalogue import (
    ELEMENTWISE,
    FLOAT_PATHS,
    OPERATORS,
    REDUCING,
    array_arguments,
    call_with,
    each_case,
)
from tests.support.checks import assert_same_bits

each_float8 = pytest.mark.parametrize("float8", [ml_dtypes.float8_e4m3fn, ml_dtypes.float8_e5m2])


@each_float8
def test_every_float8_value_widens_exactly(isa, float8):
    values = np.arange(256, dtype=np.uint8).view(float8)
    for result in np.float32, np.float64:
        assert_same_bits(eltwise([values], dtype=result), values.astype(result))


@each_case(FLOAT_PATHS)
@each_float8
def test_float8_counts_as_float32(case, float8):
    arrays = case.arrays(float8, (5, 70))
    assert_same_bits(case(*arrays), case(*widened(arrays, np.float32)))


@each_float8
@pytest.mark.parametrize("other", [*FLOATS, np.int8, np.int32])
def test_float8_promotes_as_float32(float8, other):
    assert eltwise([np.ones(1, float8), np.ones(1, other)]).dtype == np.result_type("f4", other)


@each_float
@each_layout
def test_whole_floats_are_indices(dtype, layout):
    index = np.random.default_rng(0).integers(-3, 9, (40, 70))
    for options in {}, {"depth": 5, "out_of_range": "wrap"}, {"ignore_index": 8}:
        assert_same_bits(one_hot(layout(index.astype(dtype)), **options), one_hot(index, **options))


@pytest.mark.parametrize("dtype", [*FLOATS, ml_dtypes.float8_e4m3fn, ml_dtypes.float8_e5m2])
def test_a_float_index_that_may_have_been_rounded_is_refused(dtype):
    first = 2 ** (ml_dtypes.finfo(dtype).nmant + 1)
    assert float(dtype(first + 1)) == first
    exact, doubtful = np.array([[first - 1], [first]], dtype)
    assert one_hot(exact, 3, ignore_index=first - 1, out_of_range="raise").tolist() == [[0, 0, 0]]
    for x, depth in (doubtful, 3), (-doubtful, 3), (doubtful, None):
        with pytest.raises(ValueError, match=f"whole number below {first} in size"):
            one_hot(x, depth)
    if first < 2**20:
        logits = np.zeros((1, first + 2))
        for call in (
            lambda index: cross_entropy_with_logits(logits, index),
            lambda index: compare_logits(logits, logits, index).nll[0],
            lambda index: sparse_kl_div_with_logits(logits, index[None], [[0.0]]),
        ):
            assert call(exact) == pytest.approx(np.log(first + 2))
            with pytest.raises(ValueError, match=f"{first}.* rounds"):
                call(doubtful)


def test_a_huge_python_integer_is_out_of_range():
    assert not one_hot(10**30, 3, out_of_range="wrap").any()


@each_float
@pytest.mark.parametrize(("operator", "rows"), [(kl_div, (9, 70)), (kl_div_with_logits, (9,))])
def test_zeros_and_ones_are_a_mask(dtype, operator, rows):
    a, b, mask = *uniform((2, 9, 70), np.float32), coin_flips(rows)
    floats = np.where(mask, 1.0, -0.0).astype(dtype)
    for reduction in "none", "mean":
        expected = operator(a, b, reduction, where=mask)
        assert_same_bits(operator(a, b, reduction, where=floats), expected)


@pytest.mark.parametrize("layout", ["contiguous", "fortran", "byte_swapped"])
@pytest.mark.parametrize("value", [0.5, np.nan, np.inf])
def test_the_first_bad_float_is_named_with_its_position(layout, value):
    values = np.ones((300, 500), np.float32)
    values[123, 45] = values[200, 7] = value
    values = LAYOUTS[layout](values)
    for call in (
        lambda: one_hot(values, 2),
        lambda: one_hot(values),
        lambda: kl_div(values, values, where=values),
        lambda: backward(kl_div, 1, values, values, where=values),
    ):
        with pytest.raises(ValueError, match=rf"value {value} at position \(123, 45\)"):
            call()


@pytest.mark.parametrize("mode", ["product", "sum", "max"])
@pytest.mark.parametrize(
    "shapes", [[(70,), (3, 1), ()], [(2, 1, 300), (400, 1)], [(0, 1), (5,)], [(1,), (1, 1)]]
)
def test_eltwise_broadcasts_on_request(mode, shapes):
    inputs = [uniform(shape, np.float32, seed) for seed, shape in enumerate(shapes)]
    expected = eltwise([array.copy() for array in np.broadcast_arrays(*inputs)], mode)
    assert_same_bits(eltwise(inputs, mode, broadcast=True), expected)


def test_no_classes_and_only_ignored_indices_give_an_empty_result():
    result = one_hot(np.full((3, 4), 7).T, 0, out_of_range="raise", ignore_index=7)
    assert result.shape == (4, 3, 0)


class Quantity(np.ndarray):
    unit = "km"


class Masked(np.ndarray):
    mask = property(lambda self: np.ones(self.shape, bool))


class Measured:
    units = "meter"

    def __init__(self, values):
        self.values = values

    def __array__(self, dtype=None, copy=None):
        return self.values


@pytest.mark.parametrize(
    ("operator", "name"),
    [(name, argument) for name in OPERATORS for argument in array_arguments(name)],
)
@pytest.mark.parametrize(
    ("dress", "word"),
    [
        (lambda a: a.view(Quantity), "km"),
        (lambda a: [row.view(Quantity) for row in a.reshape(2, -1)], "km"),
        (lambda a: a.view(Masked), "mask"),
        (Measured, "meter"),
    ],
)
def test_units_and_masks_are_not_dropped(operator, name, dress, word):
    with pytest.raises(TypeError, match=f"{name}.*{word}"):
        call_with(operator, **{name: dress(array_arguments(operator)[name])})


@pytest.mark.parametrize("kind", [Quantity, Masked])
def test_out_has_no_unit_or_mask(kind):
    with pytest.raises(TypeError, match=r"^out "):
        ndtri([0.5], out=np.zeros(1).view(kind))


def test_a_plain_subclass_works(tmp_path):
    mapped = np.memmap(tmp_path / "p", np.float32, "w+", shape=3)
    mapped[:] = 0.5
    assert type(ndtri(mapped)) is np.ndarray
    assert ndtri(mapped, out=mapped) is mapped
    assert not mapped.any()


def doubled(depth):
    nest = [0.5]
    for _ in range(depth):
        nest = [nest, nest]
    return nest


@pytest.mark.parametrize(
    ("call", "error"),
    [
        (lambda: ndtri([range(10**12)]), MemoryError),
        (lambda: ndtri(range(10**12)), MemoryError),
        (lambda: ndtri([[0.5], range(10**12)]), MemoryError),
        (lambda: ndtri([[0.5] * 10**6] * 10**6), MemoryError),
        (lambda: ndtri(doubled(60)), MemoryError),
        (lambda: eltwise(range(10**12)), ValueError),
        (lambda: eltwise([1.0], coeff=range(10**12)), ValueError),
        (lambda: one_hot(np.broadcast_to(1, (10**6, 10**6))), MemoryError),
    ],
)
def test_an_absurd_size_is_refused(call, error):
    with pytest.raises(error, match=r"^(p|inputs|coeff|x) "):
        call()


def test_a_sequence_is_not_read_by_position():
    class Linked(collections.deque):
        def __getitem__(self, position):
            pytest.fail("each look-up would take time in proportion to the length")

    class Interrupted(Linked):
        def __iter__(self):
            raise KeyboardInterrupt

    assert ndtri([Linked([0.5] * 9)]).shape == (1, 9)
    with pytest.raises(KeyboardInterrupt):
        ndtri([Interrupted([0.5])])


@each_case(FLOAT_PATHS)
def test_read_only_memory_maps(case, tmp_path):
    pair = uniform((2, 9, 70), np.float32)
    np.save(tmp_path / "pair.npy", pair)
    assert_same_bits(case.of(*np.load(tmp_path / "pair.npy", mmap_mode="r")), case.of(*pair))


@each_case(FLOAT_PATHS)
@pytest.mark.parametrize("layout", ["contiguous", "byte_swapped", "unaligned"])
def test_inputs_are_left_alone_and_the_result_is_new_and_native(case, layout):
    arrays = [*map(LAYOUTS[layout], case.arrays(np.float64, (9, 70)))]
    before = [a.tobytes() for a in arrays]
    result = case(*arrays)
    assert result.dtype.isnative
    assert [a.tobytes() for a in arrays] == before
    assert not any(np.shares_memory(result, a) for a in arrays)


@each_float
def test_a_result_of_rank_zero_is_a_numpy_scalar(dtype):
    for a in (dtype(0.25), np.array(0.25, dtype)):
        assert {type(case.of(a, a)) for case in ELEMENTWISE.values()} == {dtype}
    a = uniform(3, dtype)
    assert {type(case.of(a, a, dtype=dtype)) for case in REDUCING.values()} == {dtype}
    assert type(ndtri(0.25)) is np.float64
