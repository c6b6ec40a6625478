"""`ascend_ops.testing`, against distances counted by hand."""

import ml_dtypes
import numpy as np
import pytest

from ascend_ops import bfloat16
from ascend_ops.testing import assert_within_ulp, ulp_error
from tests.support.arrays import LAYOUTS, each_float, each_half, from_bits, neighbours
from tests.support.references import skip_unless_long_double_is_wider_than, widen

pytestmark = pytest.mark.filterwarnings("error")


@each_half
def test_every_value_is_one_ulp_from_the_one_below(dtype):
    infinity = np.array(np.inf, dtype).view(np.uint16)
    values = from_bits(np.arange(infinity), dtype)
    assert np.all(ulp_error(values[1:], values[:-1]) == 1)
    assert np.all(ulp_error(-values[1:], -values[:-1]) == 1)


@each_float
@pytest.mark.parametrize("centre", ["smallest_subnormal", "smallest_normal", "eps"])
def test_a_wider_reference_gives_fractions(dtype, centre):
    skip_unless_long_double_is_wider_than(dtype)
    _, low, high = neighbours(getattr(ml_dtypes.finfo(dtype), centre), 1, dtype)
    quarter = widen(low) + (widen(high) - widen(low)) / 4
    assert (ulp_error(low, quarter), ulp_error(high, quarter)) == (0.25, 0.75)


def test_long_double_is_a_reference_for_float64_even_where_it_is_no_wider():
    assert ulp_error(np.float64(1 + 2**-52), np.longdouble(1)) == 1


@each_float
def test_the_reference_picks_the_binade(dtype):
    skip_unless_long_double_is_wider_than(dtype)
    below, two, above = neighbours(2, 1, dtype)
    assert ulp_error(below, two) == 0.5
    assert ulp_error(two, below) == 1
    assert ulp_error(above, below) == 3
    # This reference would round up to 2, but lies in the binade below.
    assert ulp_error(two, 2 - (2 - widen(below)) / 8) == 0.125


@each_float
def test_zero_has_the_spacing_of_the_subnormals(dtype):
    assert ulp_error(from_bits([0, 1, 5], dtype), np.zeros(3, dtype)).tolist() == [0, 1, 5]
    assert ulp_error(dtype(-0.0), dtype(0.0)) == 0
    assert ulp_error(-from_bits(2, dtype), from_bits(3, dtype)) == 5


@each_float
def test_opposite_extremes_do_not_overflow(dtype):
    info = ml_dtypes.finfo(dtype)
    assert ulp_error(info.min, info.max) == 2 * (2 ** (info.nmant + 1) - 1)


@each_float
def test_nans_and_infinities_match_only_themselves(dtype):
    actual, reference = np.meshgrid(*[np.array([np.nan, np.inf, -np.inf, 1], dtype)] * 2)
    expected = np.where(np.eye(4), 0, np.inf)
    np.testing.assert_array_equal(ulp_error(actual, reference), expected)


def test_an_infinity_matches_a_reference_that_rounds_to_it():
    actual = np.float16([np.inf, np.inf, -np.inf, -np.inf, 65504])
    reference = [65520, 65519.99, -1e300, 1e300, 65504 + 320]
    assert ulp_error(actual, reference).tolist() == [0, np.inf, 0, np.inf, 10]


def test_results_are_float64_of_the_same_shape():
    assert type(ulp_error(np.float32(1), np.longdouble(1))) is np.float64
    errors = ulp_error(np.ones((2, 0, 3), bfloat16), np.ones((2, 0, 3)))
    assert (errors.shape, errors.dtype) == ((2, 0, 3), np.float64)


def test_byte_order_does_not_matter():
    swap = LAYOUTS["byte_swapped"]
    assert ulp_error(swap(np.float16([2050])), swap(np.float32([2048]))) == [1]


def test_the_limit_is_inclusive_and_atol_adds_to_it():
    actual, reference = np.float16([2048, 1]), [2053.0, 1.0]
    assert_within_ulp(actual, reference, 2.5)
    assert_within_ulp(actual, reference, 1, atol=3)
    assert_within_ulp(actual, reference, 0, atol=[5, 0])
    for max_ulp, atol in [(2.49, 0), (1, 2.99), (0, [0, 5])]:
        with pytest.raises(AssertionError):
            assert_within_ulp(actual, reference, max_ulp, atol=atol)


def test_a_fractional_limit_holds_among_float64_subnormals():
    with pytest.raises(AssertionError):
        assert_within_ulp(from_bits(2, np.float64), 0.0, 1.5)


@pytest.mark.parametrize(("actual", "reference"), [(np.nan, 1.0), (1.0, np.nan), (np.inf, 1.0)])
@pytest.mark.parametrize("max_ulp", [0, np.inf])
def test_no_tolerance_excuses_a_mismatched_special(actual, reference, max_ulp):
    with pytest.raises(AssertionError, match="inf ULP"):
        assert_within_ulp(actual, reference, max_ulp, atol=np.inf)


def test_atol_may_be_derived_from_a_reference_that_holds_specials():
    reference = np.array([np.nan, -np.inf, 1.0])
    assert_within_ulp(np.float32([np.nan, -np.inf, 1.05]), reference, 0, atol=0.1 * reference)


def test_the_report_counts_failures_and_shows_the_worst_beyond_atol():
    actual = np.array([[256, 300], [264, 270]], bfloat16)
    with pytest.raises(AssertionError) as failure:
        assert_within_ulp(actual, np.full((2, 2), 256.5), 1, atol=[[0, 50], [0, 1]])
    assert str(failure.value).splitlines() == [
        "2 of 4 elements are further than 1 ULP of bfloat16 plus atol from the reference",
        "worst at index (1, 1): actual 270.0, reference 256.5, 6.75 ULP apart, atol 1",
    ]


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"actual": [1, 2]}, TypeError, "actual has dtype int64"),
        ({"reference": [1j, 2]}, TypeError, "reference has dtype complex128"),
        ({"actual": np.zeros(2, "V2")}, TypeError, r"\.view\(bfloat16\)"),
        ({"actual": np.ma.ones(2)}, TypeError, "actual is a masked array"),
        ({"actual": np.ones(2), "reference": np.ones(2, "f4")}, TypeError, "float32.*wider"),
        ({"reference": np.ones(2, bfloat16)}, TypeError, "bfloat16.*float16.*wider"),
        ({"reference": 1.0}, ValueError, r"reference has shape \(\).*\(2,\)"),
        ({"max_ulp": -1}, ValueError, "max_ulp holds -1"),
        ({"max_ulp": np.nan}, ValueError, "max_ulp holds nan"),
        ({"max_ulp": [1, 2]}, ValueError, r"max_ulp has shape \(2,\)"),
        ({"max_ulp": "1"}, TypeError, "max_ulp is '1'"),
        ({"atol": [0, -2]}, ValueError, "atol holds -2"),
        ({"atol": np.nan}, ValueError, "atol holds nan"),
        ({"atol": np.zeros((3, 2))}, ValueError, r"atol has shape \(3, 2\)"),
        ({"atol": None}, TypeError, "atol is None"),
    ],
)
def test_bad_arguments_are_named(arguments, error, message):
    good = {"actual": np.ones(2, np.float16), "reference": np.ones(2), "max_ulp": 1}
    with pytest.raises(error, match=message):
        assert_within_ulp(**good | arguments)


@pytest.mark.parametrize("requires_grad", [False, True])
@pytest.mark.parametrize(("dtype", "ulp"), [("bfloat16", 2**-7), ("float32", 2**-23)])
def test_tensors_are_read_in_their_own_dtype(dtype, ulp, requires_grad):
    torch = pytest.importorskip("torch")
    actual, reference, atol = (
        torch.tensor([value], dtype=getattr(torch, dtype), requires_grad=requires_grad)
        for value in (1 + 3 * ulp, 1, ulp)
    )
    assert ulp_error(actual, reference).tolist() == [3]
    assert_within_ulp(actual, reference.double(), 2, atol=atol)
    with pytest.raises(AssertionError, match=f"1 ULP of {dtype} plus atol"):
        assert_within_ulp(actual, reference, 1, atol=atol)
    with pytest.raises(TypeError, match=r"actual must be on the CPU.*meta"):
        ulp_error(actual.to("meta"), reference)


@pytest.mark.parametrize(
    ("dtype", "ulp"), [(ml_dtypes.float8_e4m3fn, 2**-3), (ml_dtypes.float8_e5m2, 2**-2)]
)
def test_float8(dtype, ulp):
    actual = np.array([1 + ulp, 0, np.nan], dtype)
    smallest = float(ml_dtypes.finfo(dtype).smallest_subnormal)
    assert ulp_error(actual, np.float16([1, 3 * smallest, np.nan])).tolist() == [1, 3, 0]
    assert_within_ulp(actual, actual, 0)


def test_float8_without_infinities_overflows_to_nan():
    actual = np.array([np.nan, np.nan, np.nan, 448], ml_dtypes.float8_e4m3fn)
    assert ulp_error(actual, [464, 465, -np.inf, 480]).tolist() == [np.inf, 0, 0, 1]


def test_the_worst_is_found_across_pieces():
    actual = np.ones((3, 50_000), np.float32)
    actual[0, 5], actual[2, 7] = 2, 3
    with pytest.raises(AssertionError, match=r"(?s)2 of 150000 .* index \(2, 7\)"):
        assert_within_ulp(actual, np.ones(actual.shape), 1)
