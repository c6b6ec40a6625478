"""Entries, tails, and what else is particular to sparse KL."""

import numpy as np
import pytest
from ml_dtypes import finfo
from scipy.special import log_softmax

from ascend_ops import backward, bfloat16, kl_div_with_logits, sparse_kl_div_with_logits
from tests.support.arrays import INTEGERS, each_float, normal
from tests.support.checks import assert_same_bits
from tests.support.losses import LOSSES, check_rows, top_k

each_tail = pytest.mark.parametrize("tail", ["bucket", "zero", "renormalize"])
LOGITS, TEACHER = normal((2, 4, 9), scale=2)
INDICES, LOG_PROBS = top_k(TEACHER)


def rows(*args, **options):
    return sparse_kl_div_with_logits(*args, "none", **options)


@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize(("shape", "k"), [((70, 900), 64), ((3, 20_000), 6000), ((2000, 7), 2)])
def test_zero_and_renormalize_are_kls_of_dense_rows(shape, k, order, threads):
    threads(3)
    logits, teacher = normal((2, *shape), scale=2)
    indices, log_probs = top_k(teacher, k)
    dense = np.full(shape, -np.inf)
    np.put_along_axis(dense, indices, log_probs, -1)
    arguments = [np.asarray(each, order=order) for each in (logits, indices, log_probs)]
    for tail, model in [
        ("zero", logits),
        ("renormalize", np.where(dense > -np.inf, logits, dense)),
    ]:
        found = rows(*arguments, tail=tail, temperature=2)
        np.testing.assert_allclose(
            found, kl_div_with_logits(model, dense, "none", temperature=2), 1e-11, 1e-14
        )
        found = backward(sparse_kl_div_with_logits, 1, *arguments, "sum", tail=tail)
        of_model, of_dense = backward(kl_div_with_logits, 1, model, dense, "sum").values()
        np.testing.assert_allclose(found["logits"], of_model, atol=1e-14)
        of_listed = np.take_along_axis(of_dense, indices, -1)
        np.testing.assert_allclose(found["target_log_probs"], of_listed, atol=1e-13)


@each_tail
def test_a_teacher_that_lists_every_class_is_a_dense_one(tail):
    indices, log_probs = top_k(TEACHER, 9)
    found = rows(LOGITS, indices, log_probs - 0.01, tail=tail, temperature=3)
    np.testing.assert_allclose(found, kl_div_with_logits(LOGITS, TEACHER, "none", temperature=3))


@each_tail
def test_padding_may_have_any_index(tail):
    indices = np.c_[np.full(4, -1), INDICES, INDICES[:, :1], np.full((4, 9), 2**62)]
    log_probs = np.pad(LOG_PROBS, [(0, 0), (1, 10)], constant_values=-np.inf)
    assert_same_bits(
        rows(LOGITS, indices, log_probs, tail=tail), rows(LOGITS, INDICES, LOG_PROBS, tail=tail)
    )
    check_rows(LOSSES[tail], LOGITS, [indices, log_probs])
    as_pandas_pads = np.where(log_probs > -np.inf, indices, np.nan)
    assert_same_bits(
        *(rows(LOGITS, each, log_probs, tail=tail) for each in (as_pandas_pads, indices))
    )


@each_tail
@each_float
@pytest.mark.parametrize("index", [0, -1])
@pytest.mark.parametrize("temperature", [1, 1e4])
def test_padding_as_writers_spell_it(tail, dtype, index, temperature):
    options = {"tail": tail, "temperature": temperature}
    log_probs, indices = LOG_PROBS.astype(dtype), np.c_[INDICES, np.full((4, 2), index)]
    expected = backward(sparse_kl_div_with_logits, 1, LOGITS, INDICES, log_probs, **options)
    for filler in -1e4, max(-1e9, float(finfo(dtype).min)), finfo(dtype).min:
        padded = np.c_[log_probs, np.full((4, 2), filler, dtype)]
        found = rows(LOGITS, indices, padded, **options)
        assert_same_bits(found, rows(LOGITS, INDICES, log_probs, **options))
        found = backward(sparse_kl_div_with_logits, 1, LOGITS, indices, padded, **options)
        assert_same_bits(found["logits"], expected["logits"])
        assert not found["target_log_probs"][:, 3:].any()


def test_padding_starts_at_minus_9000():
    assert rows([0.0, 0.0], [0, -1], [0, -9000.0]) == np.log(2)
    with pytest.raises(ValueError, match=r"class -1 .* -9000 or less"):
        rows([0.0, 0.0], [0, -1], [0, -8999.0])


@pytest.mark.parametrize("k", [0, 2])
def test_a_row_with_no_entry(k):
    arguments = LOGITS, np.zeros((4, k), int), np.full((4, k), -np.inf)
    assert not rows(*arguments).any()
    assert not any(
        each.any() for each in backward(sparse_kl_div_with_logits, 1, *arguments).values()
    )
    assert np.isnan([rows(*arguments, tail=tail) for tail in ("zero", "renormalize")]).all()


def test_a_mass_a_little_over_1_is_scaled_and_more_is_nan():
    log_probs = log_softmax(LOG_PROBS, -1) + np.log([[1.001], [1.049], [1.051], [1e30]])
    expected = np.where([1, 1, 0, 0], rows(LOGITS, INDICES, log_probs, tail="zero"), np.nan)
    np.testing.assert_allclose(rows(LOGITS, INDICES, log_probs), expected, rtol=1e-14)


@each_tail
@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_a_bad_log_probability_gives_nan(tail, value):
    log_probs = np.where(np.eye(4, 3), value, LOG_PROBS)
    assert np.isnan(rows(LOGITS, INDICES, log_probs, tail=tail)).tolist() == [1, 1, 1, 0]


def test_what_only_the_model_rules_out_gives_inf():
    logits = np.array([[0, -np.inf, 0], [0, 0, -np.inf]])
    arguments = logits, [[0, 1]] * 2, np.log([[0.5, 0.25]] * 2)
    assert rows(*arguments).tolist() == [np.inf, np.inf]
    assert np.isfinite(rows(*arguments, tail="zero")).tolist() == [False, True]
    found = backward(sparse_kl_div_with_logits, 1, *arguments)
    assert np.isfinite(found["logits"]).all()
    assert not found["target_log_probs"].any()


def test_the_log_probabilities_promote_and_the_indices_do_not():
    halves = LOGITS.astype(bfloat16)
    assert rows(halves, INDICES, LOG_PROBS).dtype == np.float64
    expected = rows(halves, INDICES, LOG_PROBS.astype(np.float16))
    assert expected.dtype == np.float32
    for dtype in [*INTEGERS, np.float64]:
        assert_same_bits(
            rows(halves, INDICES.astype(dtype), LOG_PROBS.astype(np.float16)), expected
        )


@pytest.mark.parametrize("index", [9, -1, 2**40, INDICES[2, 0]])
@pytest.mark.parametrize("axis", [0, 1, 2])
def test_a_bad_index_is_named_if_its_row_counts(index, axis):
    indices = INDICES.copy()
    indices[2, 2] = index
    arguments = [
        np.moveaxis(each.reshape(2, 2, -1), -1, axis) for each in (LOGITS, indices, LOG_PROBS)
    ]
    position, out = [1, 0], np.full((2, 2), 9.0)
    position.insert(axis, 2)
    with pytest.raises(ValueError, match="target_indices") as caught:
        rows(*arguments, axis=axis, out=out)
    assert f"class {index} at position {tuple(position)}" in str(caught.value)
    assert np.all(out == 9)
    assert rows(*arguments, axis=axis, where=[[1, 1], [0, 1]])[1, 0] == 0


@pytest.mark.parametrize(
    ("indices", "log_probs", "message"),
    [
        (INDICES[0], LOG_PROBS[0], r"target_indices has shape \(3,\).*\(4, 9\)"),
        (INDICES[:1], LOG_PROBS[:1], r"target_indices has shape \(1, 3\)"),
        (INDICES, LOG_PROBS[:, :1], r"target_log_probs has shape \(4, 1\).*\(4, 3\)"),
        (LOG_PROBS, INDICES, "target_indices has the class .* whole number"),
        (*[np.broadcast_to(0, (4, 2**40))] * 2, "entries for each row; it must have at most"),
    ],
)
def test_entries_that_do_not_fit(indices, log_probs, message):
    with pytest.raises(ValueError, match=message):
        rows(LOGITS, indices, log_probs)


def test_a_bad_tail():
    with pytest.raises(ValueError, match="tail must be 'bucket', 'zero' or 'renormalize'"):
        rows(LOGITS, INDICES, LOG_PROBS, tail="drop")
