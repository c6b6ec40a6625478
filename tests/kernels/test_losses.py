"""What the five losses of logits share: rows, masks, reductions, special values."""

import numpy as np
import pytest

import ascend_ops as ao
from ascend_ops import _ascend_ops
from tests.support.arrays import FLOATS, coin_flips, each_float, each_half, each_layout, normal
from tests.support.checks import assert_same_bits
from tests.support.losses import check_rows, each_loss, one_of_each


def pair(shape, dtype=np.float32):
    teacher = normal(shape, scale=2)
    return (teacher + normal(shape, seed=1, scale=0.5)).astype(dtype), teacher.astype(dtype)


def repetitive_pair(rows, length, dtype):
    """mpmath works out each distinct class once."""
    classes = np.random.default_rng(0).integers(9, size=length)
    return (side[:, classes].copy() for side in pair((rows, 9), dtype))


@pytest.mark.usefixtures("isa")
@each_float
@one_of_each
def test_rows_of_every_kind_of_length(loss, dtype):
    for rows, length in [
        (2, 1),
        (19, 2),
        (3, 17),
        (35, 49),
        (17, 192),
        (18, 193),
        (2, 275),
        (2, 8200),
    ]:
        logits, teacher = repetitive_pair(rows, length, dtype)
        check_rows(loss, logits, loss.targets(teacher), 1.5)


@pytest.mark.usefixtures("isa")
@one_of_each
@each_float
@pytest.mark.parametrize("temperature", [1, 0.3, 4.0])
def test_rows_of_distinct_classes(loss, dtype, temperature):
    logits, teacher = pair((6, 11), dtype)
    check_rows(loss, logits, loss.targets(teacher), temperature)


@one_of_each
@each_layout
@pytest.mark.parametrize("axis", [0, 1, -1])
@pytest.mark.parametrize("shape", [(37, 3, 70), (70, 2, 9)], ids=str)
def test_any_axis_and_layout(loss, shape, axis, layout):
    logits, teacher = pair(shape)
    upstream, keep = normal(shape[:-1], np.float32), coin_flips(shape[:-1])
    arrays = [logits, *loss.targets(teacher)]
    moved = [layout(np.moveaxis(each, -1, axis) if each.ndim == 3 else each) for each in arrays]
    options = loss.options | {"axis": axis}
    result = loss.function(*moved, "none", **options)
    np.testing.assert_allclose(result, loss(logits, teacher), rtol=2e-5)
    mean = loss.function(*moved, where=layout(keep), **options)
    assert mean == pytest.approx(result[keep].mean(dtype=float), rel=1e-6)
    found = ao.backward(loss.function, layout(upstream), *moved, "none", **options)
    for name, expected in loss.gradients(upstream, logits, teacher).items():
        np.testing.assert_allclose(np.moveaxis(found[name], axis, -1), expected, atol=1e-5)


@pytest.mark.usefixtures("isa")
@one_of_each
@pytest.mark.parametrize("shape", [(700, 5), (37, 10), (9, 300), (5, 40_001)], ids=str)
@pytest.mark.parametrize("junk", [np.nan, -np.inf, np.inf])
def test_masks_and_reductions(loss, shape, junk):
    logits, teacher = pair(shape)
    keep = coin_flips(shape[0])
    expected = np.where(keep, loss(logits, teacher), 0)
    gradients = loss.gradients(keep / keep.sum(), logits, teacher)
    logits[~keep] = teacher[~keep] = junk
    assert_same_bits(loss(logits, teacher, where=keep), expected)
    total = expected.sum(dtype=float)
    assert loss(logits, teacher, "sum", where=keep) == pytest.approx(total, rel=1e-7)
    assert loss(logits, teacher, "mean", where=keep) == pytest.approx(total / keep.sum(), rel=1e-7)
    for name, found in loss.gradients(1, logits, teacher, "mean", where=keep).items():
        assert_same_bits(found, gradients[name])
        assert not found[~keep].any()
    assert np.isnan(loss(logits, teacher, "mean", where=False))
    assert not loss.gradients(1, logits, teacher, "mean", where=False)["logits"].any()


@pytest.mark.usefixtures("isa")
@one_of_each
@each_float
@pytest.mark.parametrize("length", [7, 32, 100, 192, 700])
def test_a_row_has_the_same_bits_alone_among_few_and_among_many(loss, dtype, length):
    logits, teacher = pair((600, length), dtype)
    # These rows' top classes disagree so much that KL sums them a second time.
    logits[::29, 0] += 9
    expected = loss(logits, teacher)
    for rows in (0, slice(1, 4), slice(26, 33)):
        assert_same_bits(loss(logits[rows], teacher[rows]), expected[rows])
    few = np.arange(600) % 9 == 0
    for order in "CF":
        arrays = [np.asarray(each, order=order) for each in (logits, teacher)]
        assert_same_bits(loss(*arrays, where=few), np.where(few, loss(*arrays), 0))


@pytest.mark.usefixtures("isa")
@each_loss("kl", "cross_entropy", "smoothed", "entropy", "js", "bucket", "zero")
@pytest.mark.parametrize("length", [5, 200])
def test_a_row_with_nan_inf_or_no_finite_logit_is_nan_alone(loss, length):
    logits, teacher = pair((8, length))
    expected = loss(logits, teacher)
    tops, lows = teacher.argmax(-1), teacher.argmin(-1)
    logits[0, tops[0]] = logits[1, lows[1]] = np.nan
    logits[2, tops[2]] = logits[3, lows[3]] = np.inf
    logits[4] = -np.inf
    expected[:5] = np.nan
    assert_same_bits(loss(logits, teacher), expected)
    gradient = loss.gradients(1, logits, teacher)["logits"]
    assert np.isnan(gradient[:5]).all()
    assert np.isfinite(gradient[5:]).all()
    for gradient in loss.gradients(np.arange(8) > 4, logits, teacher).values():
        assert not gradient[:5].any()


@each_loss("kl", "cross_entropy", "entropy", "js", "zero")
@pytest.mark.parametrize("mask", [-np.inf, -1e9, np.finfo(np.float32).min])
def test_masked_classes_change_nothing(loss, mask):
    logits, teacher = pair((4, 60))
    wider = [np.pad(each, [(0, 0), (0, 9)], constant_values=mask) for each in (logits, teacher)]
    np.testing.assert_allclose(loss(*wider), loss(logits, teacher), rtol=1e-6)
    assert not loss.gradients(1, *wider)["logits"][:, 60:].any()


@one_of_each
@pytest.mark.parametrize("reduction", ["sum", "mean"])
def test_one_bad_row_reaches_the_sum_and_the_mean(loss, reduction):
    logits, teacher = pair((100, 5), np.float64)
    logits[41, teacher[41].argmax()] = -np.inf
    is_bounded = loss.function in (ao.entropy_with_logits, ao.js_div_with_logits)
    assert np.isposinf(loss(logits, teacher, reduction)) != is_bounded
    logits[41, 1] = np.nan
    assert np.isnan(loss(logits, teacher, reduction))


@one_of_each
def test_no_rows(loss):
    logits, teacher = pair((0, 4))
    assert loss(logits, teacher).shape == (0,)
    assert loss(logits, teacher, "sum") == 0
    assert np.isnan(loss(logits, teacher, "mean"))
    assert loss.gradients(1, logits, teacher)["logits"].shape == (0, 4)


@one_of_each
@each_half
def test_result_dtypes(loss, dtype):
    logits, teacher = pair((3, 50), dtype)
    assert loss(logits, teacher).dtype == np.float32
    assert loss.gradients(1, logits, teacher)["logits"].dtype == dtype
    assert [loss(logits, teacher, dtype=each).dtype for each in FLOATS] == FLOATS


@each_loss()
def test_a_summary_changes_no_bit_of_a_gradient(loss):
    logits, teacher = pair((5, 700))
    values = _ascend_ops.bind(loss.function, logits, *loss.targets(teacher), **loss.options)
    _, summary = _ascend_ops.summarise(loss.function, values)
    assert summary.size
    expected = loss.gradients(0.3, logits, teacher, "mean")
    found = _ascend_ops.gradients(loss.function, values, 0.3, dict.fromkeys(expected, 1), summary)
    for name, gradient in expected.items():
        assert_same_bits(found[name], gradient)
