"""`kl_div`: terms, special values, reductions, axes and masks."""

import itertools

import numpy as np
import pytest
import scipy.special

from ascend_ops import Reduction, kl_div
from ascend_ops.testing import assert_within_ulp
from tests.support import references
from tests.support.arrays import (
    INTEGERS,
    LONG_LENGTHS,
    SHORT_LENGTHS,
    coin_flips,
    each_float,
    each_layout,
    each_working,
    kl_inputs,
    special_values,
    uniform,
)
from tests.support.checks import assert_same_bits, assert_within_bound, check_kl_div

pytestmark = pytest.mark.usefixtures("isa")
REDUCTIONS = ["none", "mean", "sum", "batchmean"]
each_reduction = pytest.mark.parametrize("reduction", REDUCTIONS)
each_target_form = pytest.mark.parametrize("log_target", [False, True])


@each_float
@each_reduction
@each_target_form
def test_agrees_with_scipy(dtype, reduction, log_target):
    x, target = kl_inputs((5, 3, 67), dtype, log_target)
    result = check_kl_div(x, target, reduction, log_target)

    q = np.exp(x.astype(float))
    p = np.exp(target.astype(float)) if log_target else target.astype(float)
    divisor = {"mean": x.size, "batchmean": 5}.get(reduction, 1)
    # SciPy works from q and not from its logarithm, which costs it a few more roundings.
    slack = 16 * np.finfo(references.working_precision(dtype)).eps * (p + q)
    for terms in (scipy.special.rel_entr(p, q), scipy.special.kl_div(p, q) + p - q):
        if reduction == "none":
            assert_within_ulp(result, terms, 4, atol=slack)
        else:
            assert_within_ulp(result, terms.sum() / divisor, 4, atol=slack.sum() / divisor)


@each_float
@each_target_form
def test_every_pair_of_special_values(dtype, log_target):
    values = special_values(dtype)
    check_kl_div(values, values[:, None], "none", log_target)
    check_kl_div(values[:, None], values[:, None, None], "sum", log_target, axis=-1)


@each_float
@pytest.mark.parametrize(
    ("x", "target", "log_target", "term"),
    [
        (-np.inf, 0, False, 0),
        (np.inf, 0, False, 0),
        (-1, -0.0, False, 0),
        (-np.inf, -np.inf, True, 0),
        (np.inf, -np.inf, True, 0),
        (np.nan, 0, False, np.nan),
        (np.nan, -np.inf, True, np.nan),
        (-1, np.nan, True, np.nan),
        (-1, -0.5, False, np.nan),
        (-np.inf, 2**-24, False, np.inf),
        (-np.inf, -60000, True, np.inf),
    ],
)
def test_a_special_term_counts_at_any_position_of_a_sum(dtype, x, target, log_target, term):
    diagonal = np.eye(70, dtype=bool)
    xs = np.where(diagonal, x, 0).astype(dtype)
    targets = np.where(diagonal, target, 0 if log_target else 1).astype(dtype)
    for axis in (0, 1):
        sums = kl_div(xs, targets, "sum", log_target, axis=axis)
        np.testing.assert_array_equal(sums.astype(float), np.full(70, term))
    np.testing.assert_array_equal(float(kl_div(xs, targets, "sum", log_target)), term)


@each_working
@pytest.mark.parametrize("shape", [(256,), (16, 80)])
def test_each_special_pair_counts_among_zero_targets(dtype, shape):
    for special in itertools.product(special_values(dtype), repeat=2):
        x, target = np.full(shape, -1, dtype), np.zeros(shape[-1], dtype)
        x[..., 77], target[77] = special
        check_kl_div(x, target, "sum")


@each_float
@each_target_form
@pytest.mark.parametrize("shape", [(4, 64), (19, 67), (5, 1024), (4, 1100), (2, 17, 300)])
def test_a_broadcast_target_gives_what_its_copies_do(dtype, log_target, shape):
    x, targets = kl_inputs(shape, dtype, log_target)
    ordinary = targets[..., :1, :]
    unusual = ordinary.copy()
    unusual[..., -3] = -np.inf if log_target else 0
    x[..., 1, 5] = -np.inf
    for target in ordinary, unusual:
        expected = kl_div(x, np.broadcast_to(target, shape).copy(), "none", log_target)
        assert_same_bits(kl_div(x, target, "none", log_target), expected)
        in_place = x.copy()
        assert_same_bits(kl_div(in_place, target, "none", log_target, out=in_place), expected)
        for where in None, coin_flips(shape):
            check_kl_div(np.maximum(x, dtype(-9)), target, "mean", log_target, where=where)


@each_float
@each_target_form
def test_sums_of_every_short_length(dtype, log_target):
    x, target = kl_inputs(SHORT_LENGTHS[-1], dtype, log_target)
    for length in SHORT_LENGTHS:
        check_kl_div(x[:length], target[:length], "sum", log_target)


@each_float
def test_sums_of_long_lengths_count_each_term_once(dtype):
    # With a target of 1 each term is -x, and small integers add up without rounding.
    x = np.random.default_rng(0).integers(1, 9, LONG_LENGTHS[-1])
    wide = references.working_precision(dtype)
    for length in LONG_LENGTHS:
        terms = x[:length].astype(dtype)
        assert kl_div(terms, np.ones_like(terms), "sum", dtype=wide) == -x[:length].sum()


@each_working
@pytest.mark.parametrize("others", [1, 3, 19])
@pytest.mark.parametrize("axis", [0, 1])
def test_axis_sums_of_every_length_count_each_term_once(dtype, others, axis):
    pool = np.random.default_rng(0).integers(1, 9, 2**18).astype(dtype)
    for length in [*SHORT_LENGTHS, *LONG_LENGTHS]:
        if length * others <= pool.size:
            for shape in [(length, others), (others, length)]:
                x = pool[: length * others].reshape(shape)
                sums = kl_div(x, np.ones_like(x), "sum", axis=axis)
                np.testing.assert_array_equal(sums, -x.sum(axis))


@each_working
@pytest.mark.parametrize(
    ("shape", "axis"), [((2**22,), None), ((2**21, 2), 0), ((2**16, 64), 0), ((2**20, 3), None)]
)
def test_the_summing_error_does_not_grow_with_the_count(dtype, shape, axis):
    # Equal terms make every rounding of a running sum lean the same way.
    x, target = np.full(shape[-1:], -2.3, dtype), np.broadcast_to(dtype(0.7), shape)
    term = references.widen(kl_div(x[0], dtype(0.7), "none"))
    result = kl_div(x, target, "sum", axis=axis)
    expected = np.full(result.shape, term * (target.size // result.size))
    assert_within_bound(result, expected, 4 * np.finfo(dtype).eps * expected)


@each_working
def test_one_large_term_does_not_swallow_the_small_ones(dtype):
    x = np.full(2**16, -0.49 * np.finfo(dtype).eps, dtype)
    x[:64] = -1
    total = -references.widen(x[64:]).sum() + 64
    assert_within_bound(kl_div(x, np.ones_like(x), "sum"), total, 4 * np.finfo(dtype).eps * total)


def test_a_float16_mean_does_not_overflow():
    x, target = np.full((100_000, 2), -60000, np.float16), np.float16(1)
    assert kl_div(x, target) == 60000
    assert kl_div(x, target, axis=0).tolist() == [60000, 60000]
    assert kl_div(x, target, "sum") == np.inf


@pytest.mark.parametrize("reduction", Reduction)
def test_a_reduction_is_a_name_a_number_or_an_enum(reduction):
    x = np.full((2, 3), -1.0)
    expected = {"NONE": (0, [[1] * 3] * 2), "MEAN": (1, 1), "SUM": (2, 6), "BATCHMEAN": (3, 3)}
    for spelling in (reduction, reduction.name.lower(), int(reduction), np.int32(reduction)):
        assert (reduction, kl_div(x, 1.0, spelling).tolist()) == expected[reduction.name]


@pytest.mark.parametrize(("shape", "batchmean"), [((0,), np.nan), ((0, 3), np.nan), ((3, 0), 0)])
def test_no_elements(shape, batchmean):
    none, *reduced = (kl_div(np.empty(shape), np.empty(shape), r) for r in REDUCTIONS)
    assert none.shape == shape
    np.testing.assert_array_equal(reduced, [np.nan, 0, batchmean])
    for reduction, axis in itertools.product(["mean", "sum"], range(len(shape))):
        check_kl_div(np.empty(shape), np.empty(shape), reduction, axis=axis)


@each_reduction
@pytest.mark.parametrize(
    "shapes",
    [((), ()), ((), (5,)), ((70,), (4, 70)), ((4, 1), (70,)), ((3, 1, 5), (4, 1)), ((1,), (0, 1))],
)
def test_broadcasting(reduction, shapes):
    for x_shape, target_shape in (shapes, shapes[::-1]):
        check_kl_div(-uniform(x_shape, np.float32), uniform(target_shape, np.float32, 1), reduction)


@each_layout
@pytest.mark.parametrize(
    ("shape", "dtype"),
    [((3, 4, 5), np.float64), ((70, 2, 9), np.float16), ((2, 19, 67), np.float32)],
)
def test_every_set_of_axes_in_every_layout(layout, shape, dtype):
    x, target = kl_inputs(shape, dtype)
    mask = coin_flips(shape)
    for axis in [0, 1, 2, -1, -3, (), (1,), (0, 1), (2, 0), (-1, -2), (0, 1, 2), None]:
        check_kl_div(layout(x), layout(target), "sum", axis=axis)
        check_kl_div(x, layout(target), "mean", axis=axis, keepdims=True, where=layout(mask))


@each_float
@pytest.mark.parametrize("shape", [(20_000, 3), (7001, 10), (3, 50_257), (130, 9, 70)])
def test_large_reductions_over_each_axis(dtype, shape, threads):
    threads(3)
    x, target = kl_inputs(shape, dtype)
    working, mask = references.working_precision(dtype), coin_flips(shape)
    terms = references.kl_terms(x, target, False, working)
    for axis, where in itertools.product(range(len(shape)), [None, mask]):
        expected = references.reduce(*terms, "mean", working, axis=axis, where=where)
        assert_within_bound(kl_div(x, target, axis=axis, where=where), *expected)


def test_axis_and_keepdims_on_a_scalar():
    for axis in (None, ()):
        check_kl_div(-1.0, 0.5, "sum", axis=axis, keepdims=True)


@each_float
@each_reduction
@each_target_form
def test_terms_outside_the_mask_count_as_zero_whatever_they_hold(dtype, reduction, log_target):
    x, target = kl_inputs((9, 131), dtype, log_target)
    mask = coin_flips(x.shape)
    clean = check_kl_div(x, target, reduction, log_target, where=mask)
    for array, junk in itertools.product([x, target], [np.nan, -np.inf, np.inf]):
        array[~mask] = junk
        assert_same_bits(kl_div(x, target, reduction, log_target, where=mask), clean)


@pytest.mark.parametrize("mask_shape", [(), (70,), (5, 1), (3, 1, 1), (3, 1, 70)])
def test_a_mask_broadcasts_and_mean_counts_what_is_inside(mask_shape):
    x, target = kl_inputs((3, 5, 70), np.float32)
    for mask in (coin_flips(mask_shape), ~coin_flips(mask_shape)):
        for reduction in REDUCTIONS:
            check_kl_div(x, target, reduction, where=mask)
        for axis in (0, 1, 2, (0, 2)):
            check_kl_div(x, target, "mean", axis=axis, where=mask)


@pytest.mark.parametrize("mask_dtype", INTEGERS)
def test_an_integer_mask_holds_only_zeros_and_ones(mask_dtype):
    x = np.full(3, -1, np.float32)
    assert kl_div(x, 1.0, "none", where=np.array([1, 0, 1], mask_dtype)).tolist() == [1, 0, 1]
    for bit in range(1, np.iinfo(mask_dtype).bits):
        mask = np.uint64([1, 0, 1 << bit]).astype(mask_dtype)
        with pytest.raises(ValueError, match=r"position \(2,\); a mask must hold only 0 and 1"):
            kl_div(x, 1.0, where=mask)


def test_a_mask_may_be_a_list_or_a_python_scalar():
    for mask in ([True, False, True], [1, 0, 1], True, False, 1, 0):
        check_kl_div(*kl_inputs(3, np.float16), where=mask)


@each_float
@each_target_form
@pytest.mark.parametrize("length", [5, 48, 300])
def test_one_target_for_each_row_gives_the_sums_of_its_copies(dtype, log_target, length):
    x, target = kl_inputs((70, length), dtype, log_target)
    specials = special_values(dtype)
    target[: len(specials), 0] = specials
    copies = np.repeat(target[:, :1], length, 1)
    assert_same_bits(
        kl_div(x, target[:, :1], "sum", log_target, axis=1),
        kl_div(x, copies, "sum", log_target, axis=1),
    )


@each_working
def test_a_subnormal_target_is_multiplied_with_one_rounding(dtype):
    # Beside so large an x the logarithm rounds away, and the term is the product of the two.
    smallest = np.finfo(dtype).smallest_subnormal
    target = smallest * np.arange(1, 2000, dtype=dtype) ** 2
    for x in np.array([-1.3e19, 1.7e19, -np.inf], dtype):
        assert_same_bits(kl_div(x, target, "none"), target * -x)
    # Here the products are subnormal too, and the logarithm is that of a power of two.
    x = np.log(smallest) + np.linspace(-900, 900, 1001, dtype=dtype)
    factors = np.log(np.longdouble(smallest)) - x
    unambiguous = abs(factors % 1 - 0.5) > 0.01
    expected = (np.round(factors) * smallest).astype(dtype)
    np.testing.assert_array_equal(kl_div(x, smallest, "none")[unambiguous], expected[unambiguous])
