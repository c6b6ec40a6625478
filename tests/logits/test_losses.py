"""What the four losses share with `kl_div_with_logits`: rows, masks, reductions, special values."""

import numpy as np
import pytest
from numpy.exceptions import AxisError

import ascend_ops as ao
from ascend_ops import _ascend_ops
from tests.arrays import FLOATS, coin_flips, each_float, each_half, each_layout, normal
from tests.checks import assert_same_bits

from .losses import check_rows, each_loss, one_of_each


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


@one_of_each
@each_layout
@pytest.mark.parametrize("axis", [0, 1, -1])
def test_any_axis_and_layout(loss, axis, layout):
    logits, teacher = pair((37, 3, 70))
    upstream = normal((37, 3), np.float32)
    arrays = [logits, *loss.targets(teacher)]
    moved = [layout(np.moveaxis(each, -1, axis) if each.ndim == 3 else each) for each in arrays]
    options = loss.options | {"axis": axis}
    result = loss.function(*moved, "none", **options)
    np.testing.assert_allclose(result, loss(logits, teacher), rtol=2e-5)
    found = ao.backward(loss.function, layout(upstream), *moved, "none", **options)
    for name, expected in loss.gradients(upstream, logits, teacher).items():
        np.testing.assert_allclose(np.moveaxis(found[name], axis, -1), expected, atol=1e-5)


@one_of_each
@pytest.mark.parametrize("shape", [(700, 5), (9, 300)])
def test_masks_and_reductions(loss, shape):
    logits, teacher = pair(shape)
    keep = coin_flips(shape[0])
    expected = np.where(keep, loss(logits, teacher), 0)
    gradients = loss.gradients(keep / keep.sum(), logits, teacher)
    logits[~keep] = np.nan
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
@each_loss("cross_entropy", "smoothed", "entropy", "js", "bucket", "zero")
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


@each_loss("cross_entropy", "entropy", "js", "zero")
@pytest.mark.parametrize("mask", [-np.inf, -1e9, np.finfo(np.float32).min])
def test_masked_classes_change_nothing(loss, mask):
    logits, teacher = pair((4, 60))
    wider = [np.pad(each, [(0, 0), (0, 9)], constant_values=mask) for each in (logits, teacher)]
    np.testing.assert_allclose(loss(*wider), loss(logits, teacher), rtol=1e-6)
    assert not loss.gradients(1, *wider)["logits"][:, 60:].any()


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


@one_of_each
def test_bad_options(loss):
    logits, teacher = pair((2, 4))
    with pytest.raises(ValueError, match="batchmean"):
        loss(logits, teacher, "batchmean")
    with pytest.raises(AxisError):
        loss(logits, teacher, axis=2)
    with pytest.raises(ValueError, match=r"where has shape \(3,\)"):
        loss(logits, teacher, where=[1, 0, 1])
    for temperature in 0, -1, np.inf, np.nan, 1e-50:
        with pytest.raises(ValueError, match="temperature must be finite and above 0"):
            loss(logits, teacher, temperature=temperature)
