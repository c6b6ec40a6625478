"""What `check` takes, what it reports, and that cutting a call into pieces changes nothing."""

import ml_dtypes
import numpy as np
import pytest

import ascend_ops as ao
from ascend_ops.testing import check, ulp_error
from tests.support.arrays import LAYOUTS, coin_flips, kl_inputs, normal, uniform

pytestmark = pytest.mark.filterwarnings("error")
INF, NAN = np.inf, np.nan
X, P = kl_inputs((3, 5), np.float32)


def assert_each_element_is_judged(function, result, *args, **kwargs):
    """The result passes, and fails at just the element that is spoilt."""
    check(function, result, *args, **kwargs).assert_passed()
    for position in {0, result.size // 3, result.size - 1}:
        spoilt = np.array(result)
        spoilt.flat[position] += 1 + abs(spoilt.flat[position])
        report = check(function, spoilt, *args, **kwargs)
        assert (report.failures, report.size) == (1, result.size)
        assert report.worst_index == np.unravel_index(position, result.shape)


@pytest.mark.parametrize("shape", [(3, 4, 5), (2, 2, 66_001), (201, 7, 53)], ids=str)
@pytest.mark.parametrize(
    "options",
    [
        {"reduction": "none"},
        {"reduction": ao.Reduction.BATCHMEAN},
        {"reduction": 1, "axis": (0, 2), "keepdims": True},
        {"reduction": "sum", "axis": 0},
        {"reduction": "mean", "axis": -1},
    ],
    ids=str,
)
@pytest.mark.parametrize("masked", [False, True])
def test_kl_div_in_pieces(masked, options, shape):
    x, p = normal(shape, np.float32), uniform(shape[1:], np.float32)
    mask = coin_flips(shape[2]) | (np.arange(shape[2]) == 0)
    options = options | ({"where": mask} if masked else {})
    assert_each_element_is_judged(
        ao.kl_div, np.asarray(ao.kl_div(x, p, **options)), x, p, **options
    )
    upstream = uniform(np.shape(ao.kl_div(x, p, **options)), np.float32)
    for wrt, gradient in ao.backward(ao.kl_div, upstream, x, p, **options).items():
        arguments = ao.kl_div, upstream, x, p
        assert_each_element_is_judged(ao.backward, gradient, *arguments, wrt=wrt, **options)


@pytest.mark.parametrize("reduction", ["none", "mean"])
@pytest.mark.parametrize(("shape", "axis"), [((5,), 0), ((40, 3, 900), 1), ((3, 70_001), -1)])
def test_logits_in_pieces(shape, axis, reduction):
    logits, target = normal(shape, np.float32, 1, 3), normal(shape[-2:], np.float32, 2, 3)
    rows = np.delete(shape, axis)
    mask = np.arange(rows.prod()).reshape(rows) % 3 < 2
    options = {"reduction": reduction, "axis": axis, "temperature": 2, "where": mask}
    arguments = ao.kl_div_with_logits, 0.5, logits, target
    result = np.asarray(ao.kl_div_with_logits(logits, target, **options))
    assert_each_element_is_judged(ao.kl_div_with_logits, result, logits, target, **options)
    for wrt, gradient in ao.backward(*arguments, **options).items():
        assert_each_element_is_judged(ao.backward, gradient, *arguments, wrt=wrt, **options)


@pytest.mark.parametrize("dtype", [np.float16, np.uint8, np.int64])
@pytest.mark.parametrize(
    ("shape", "depth", "options"),
    [
        ((), 3, {}),
        ((300, 20), 30, {"axis": 1, "on_value": 5, "off_value": 2}),
        ((3,), 150_000, {"axis": 0}),
        ((3,), 70_000, {"out_of_range": "wrap", "ignore_index": 1}),
        ((7, 2), None, {}),
    ],
)
def test_one_hot_in_pieces(shape, depth, options, dtype):
    x = np.random.default_rng(0).integers(-2, depth or 9, shape)
    result = ao.one_hot(x, depth, **options, dtype=dtype)
    assert_each_element_is_judged(ao.one_hot, result, x, depth, **options)


def test_integers_must_be_equal():
    on = 2**62 + 1
    assert check(ao.one_hot, np.int64([[on, 0]]), [0], 2, on, 0)
    report = check(ao.one_hot, np.int64([[on - 1, 0]]), [0], 2, on, 0)
    assert (report.failures, report.max_ulp, any(report.verdicts.values())) == (1, 1, False)
    assert f"got {on - 1}, expected {on}" in str(report)


@pytest.mark.parametrize("stack", [list, np.array])
@pytest.mark.parametrize("wrt", ["inputs", "coeff"])
def test_the_gradient_of_a_list(wrt, stack):
    inputs, upstream = stack([X, P, X]), normal(X.shape, np.float32)
    arguments = ao.eltwise, upstream, inputs, "sum", stack(np.float32([1, -2, 3]))
    found = ao.backward(*arguments, wrt=wrt)
    check(ao.backward, found, *arguments, wrt=wrt).assert_passed()
    assert_each_element_is_judged(ao.backward, np.array(found[wrt]), *arguments, wrt=wrt)


def test_the_gradients_of_items_of_different_shapes():
    arguments = ao.eltwise, 1.0, [X, P[0]], "product"
    first, second = ao.backward(*arguments, broadcast=True)["inputs"]
    assert check(ao.backward, [first, second], *arguments, broadcast=True)
    second[3] = 9
    assert check(ao.backward, [-first, second], *arguments, broadcast=True).failures == 16
    assert check(ao.backward, [first, second], *arguments, broadcast=True).worst_index == (1, 3)


@pytest.mark.parametrize("wrt", ["on_value", "off_value"])
def test_the_gradient_of_a_value(wrt):
    arguments = ao.one_hot, normal((3, 4), np.float32), [0, 3, 9], 4, np.float32(1), np.float32(0)
    gradient = np.asarray(ao.backward(*arguments)[wrt])
    assert_each_element_is_judged(ao.backward, gradient, *arguments, wrt=wrt)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_any_layout(layout):
    x, p, result = map(LAYOUTS[layout], (X, P, ao.kl_div(X, P, "none")))
    assert_each_element_is_judged(ao.kl_div, result, x, p, "none")


def test_one_number_may_have_any_shape_or_be_pythons():
    x, p = kl_inputs((3, 5), np.float16)
    loss = ao.kl_div(x, p)
    for actual in (loss, loss.reshape(1), loss.reshape(1, 1), float(loss), [float(loss)]):
        check(ao.kl_div, actual, x, p).assert_passed()
    assert check(ao.kl_div, -loss.reshape(1), x, p).worst_index == (0,)


def test_nothing_to_compute():
    empty = np.ones((0, 3), np.float32)
    report = check(ao.ndtri, empty, empty)
    assert (report.passed, report.size, all(report.verdicts.values())) == (True, 0, True)
    assert check(ao.kl_div, np.float32(NAN), empty, empty)
    assert not check(ao.kl_div, np.float32(0), empty, empty)
    assert check(ao.kl_div, np.zeros(3, np.float32), empty, empty, "sum", axis=0)
    assert check(ao.backward, 0.0, ao.one_hot, 1.0, [1], 0, 1.0, wrt="on_value")


def test_float64_is_held_to_float64():
    p = uniform(100)
    assert check(ao.ndtri, ao.ndtri(p) * (1 + 2.0**-51), p)
    assert not check(ao.ndtri, ao.ndtri(p) * (1 + 2.0**-45), p)


@pytest.mark.parametrize("dtype", [ml_dtypes.float8_e4m3fn, ml_dtypes.float8_e5m2])
def test_float8(dtype):
    p = uniform(100, dtype)
    result = ao.ndtri(p).astype(dtype)
    assert check(ao.ndtri, result, p)
    assert not check(ao.ndtri, -result, p)


@pytest.mark.parametrize(
    ("x", "target", "log_target"), [(-INF, 0, False), (INF, 0, False), (-1, -INF, True)]
)
@pytest.mark.parametrize("reduction", ["none", "sum"])
def test_deliberate_differences_pass_and_are_counted(x, target, log_target, reduction):
    args = np.float32([x]), np.float32([target]), reduction, log_target
    ours, theirs, neither = (check(ao.kl_div, np.float32([y]), *args) for y in (0, NAN, 1))
    assert (ours.passed, ours.excused, theirs.passed, theirs.excused) == (True, 0, True, 1)
    assert (theirs.max_ulp, all(theirs.verdicts.values())) == (0, True)
    assert not neither.passed


def test_no_other_special_value_passes():
    assert not check(ao.kl_div, np.float32([NAN]), np.float32([-1]), np.float32([0]), "none")
    p = np.float32([0, 0, 1, 2, 2, 0.5])
    assert check(ao.ndtri, np.float32([NAN, INF, 3e38, 0, INF, NAN]), p).failures == 6


def test_overflow():
    halves = np.float16([[65504] * 3, [15, 16, 64]])
    assert check(ao.eltwise, np.float16([65504, INF, INF]), halves)
    assert check(ao.eltwise, np.float16([INF, -INF, 65504]), halves).failures == 3
    on_the_way = np.float32([[3e38], [3e38], [-3e38]])
    assert check(ao.eltwise, np.float32([INF]), on_the_way).excused == 1
    assert check(ao.eltwise, np.float32([3e38]), on_the_way)


def test_only_an_overflow_that_can_happen_is_excused():
    inputs = np.float32([[-5.8e37] * 3, [2.2e38] * 3, [1.7e38] * 3])
    report = check(ao.eltwise, np.float32([INF, -INF, NAN]), inputs)
    assert (report.excused, report.failures) == (1, 2)
    factors = np.float32([[1e-30] * 3, [1e30] * 3, [-1e30] * 3])
    assert check(ao.eltwise, np.float32([-INF, INF, 0]), factors, "product").failures == 2
    assert not check(ao.kl_div, np.float32(INF), np.float32([INF]), np.float32([0]))


@pytest.mark.parametrize(
    ("shares", "excused"),
    [((1, 0), 0), ((0.5, 0.5), 2), ((0, 0), None), ((1, 1), None), ((2, -1), None)],
)
def test_the_gradient_of_a_tie(shares, excused):
    one = np.ones(1, np.float32)
    report = check(ao.backward, [one * s for s in shares], ao.eltwise, one, [one, one], "max")
    assert (report.excused if report.passed else None) == excused


def test_a_subnormal_target_does_not_widen_its_gradients_allowance():
    arguments = ao.kl_div, np.ones(1), np.float32([-1]), np.float32([1e-39]), "sum"
    assert check(ao.backward, np.float32([np.log(1e-39) + 2]), *arguments, wrt="target")
    assert not check(ao.backward, np.float32([-87]), *arguments, wrt="target")


def test_the_worst_is_furthest_beyond_its_allowance_not_a_cancellation():
    inputs = np.float32([[1, 1], [2**-30, 1], [-1, 1]])
    actual = np.float32([0, 3.001])
    errors = ulp_error(actual, ao.eltwise(inputs, dtype=np.float64))
    report = check(ao.eltwise, actual, inputs)
    assert (report.failures, report.worst_index, report.max_ulp) == (1, (1,), errors[0])
    with pytest.raises(AssertionError, match=r"worst at index \(1,\): got 3.00"):
        report.assert_passed()


def test_max_ulp_of_a_correctly_rounded_result():
    p = uniform(70_000, np.float16)
    errors = ulp_error(ao.ndtri(p), ao.ndtri(p, dtype=np.float64))
    report = check(ao.ndtri, ao.ndtri(p), p)
    assert (report.max_ulp, report.worst_index) == (errors.max(), None)


@pytest.mark.parametrize(
    ("value", "wrong", "count", "passing"),
    [
        (1, 1 + 2**-10, 1000, {"mixed", "stat_rel_err", "close"}),
        (1, 1 + 2**-9, 1, {"mixed", "stat_rel_err", "close"}),
        (1, 1 + 2**-9, 2, {"mixed", "stat_rel_err"}),
        (1, 1 + 2**-9, 501, {"mixed"}),
        (1, 1 + 2**-6, 10, {"mixed"}),
        (1, 1 + 2**-6, 11, set()),
        (1, 1.125, 1, {"close"}),
        (1, NAN, 1, {"close"}),
        (2**-10, 0, 1000, {"mixed"}),
    ],
)
def test_canns_standards_in_float16(value, wrong, count, passing):
    right = np.full(1000, value, np.float16)
    actual = np.where(np.arange(1000) < count, np.float16(wrong), right)
    verdicts = check(ao.eltwise, actual, [right]).verdicts
    assert verdicts == {name: name in passing for name in ("mixed", "stat_rel_err", "close")}


@pytest.mark.parametrize(
    ("arguments", "options", "error", "message"),
    [
        ((np.log, X, X), {}, TypeError, "function"),
        ((ao.ndtri, X.T, P), {}, ValueError, r"actual has shape \(5, 3\); expected \(3, 5\)"),
        ((ao.ndtri, X.astype(int), P), {}, TypeError, "actual has dtype int64"),
        ((ao.ndtri, np.ma.array(X), P), {}, TypeError, "actual is a masked array"),
        ((ao.ndtri, X, P), {"out": X}, TypeError, "out must be None"),
        ((ao.kl_div, X, X, P, "all"), {}, ValueError, "reduction"),
        ((ao.backward, X, ao.kl_div, 1, X, P), {}, ValueError, "check takes one name"),
        ((ao.backward, X, ao.kl_div), {}, TypeError, "upstream"),
        ((ao.backward, X, ao.ndtri, [1, 2], P), {}, ValueError, r"upstream has shape \(2,\)"),
        ((ao.backward, [X], ao.eltwise, 1, [X, P]), {}, ValueError, "1 items; expected 2"),
    ],
)
def test_bad_arguments_are_named(arguments, options, error, message):
    with pytest.raises(error, match=message):
        check(*arguments, **options)


def test_a_bad_value_is_named_at_its_place_in_the_whole():
    x = np.zeros(100_000, int)
    x[-1] = 2
    with pytest.raises(ValueError, match=r"position \(99999,\)"):
        check(ao.one_hot, ao.one_hot(x, 2), x, 2, out_of_range="raise")
