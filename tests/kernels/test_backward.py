"""Each gradient against its formula in long double. Those of logits are in test_losses.py."""

import numpy as np
import pytest

from ascend_ops import backward, eltwise, kl_div, kl_div_with_logits, ndtri, one_hot
from tests.support import references
from tests.support.arrays import (
    coin_flips,
    each_float,
    each_layout,
    kl_inputs,
    normal,
    special_values,
    uniform,
)
from tests.support.catalogue import ELEMENTWISE, OPERATORS, each_case
from tests.support.checks import assert_same_bits, assert_within_bound
from tests.support.memory import guarded_bytes, protect
from tests.support.references import widen

SHAPE = (7, 75)


def flat(found):
    return [
        each for value in found.values() for each in (value if type(value) is list else [value])
    ]


def unit(dtype):
    return np.finfo(references.working_precision(dtype)).eps / 2


@pytest.mark.parametrize("name", [name for name in OPERATORS if name != "one_hot"])
def test_every_operator_agrees_with_its_differences(name):
    function, arguments = OPERATORS[name].function, OPERATORS[name].plain.arrays(np.float64)
    upstream = normal(np.shape(function(*arguments)), seed=9)
    found = backward(function, upstream, *arguments)
    floats = [argument for argument in arguments if argument.dtype.kind == "f"]
    for argument, gradient in zip(floats, found.values(), strict=True):
        step, before = 1e-6 * normal(argument.shape), function(*arguments)
        argument += step
        change = np.sum(upstream * (function(*arguments) - before))
        argument -= step
        assert change == pytest.approx(np.sum(gradient * step), rel=1e-3)


@each_float
@pytest.mark.parametrize("log_target", [False, True])
@pytest.mark.parametrize(
    ("reduction", "axis"), [("none", None), ("batchmean", None), ("mean", 0), ("sum", -1)]
)
def test_kl_div(isa, dtype, log_target, reduction, axis):
    (x, target), where = kl_inputs(SHAPE, dtype, log_target), coin_flips(SHAPE)
    where[0] = True
    options = {"axis": axis, "where": where, "keepdims": axis is not None}
    upstream = normal(kl_div(x, target, reduction, **options).shape, dtype)
    found = backward(kl_div, upstream, x, target, reduction, log_target, **options)

    divisor = {"batchmean": SHAPE[0], "mean": where.sum(0)}.get(reduction, 1)
    weight, working = widen(upstream) * where / divisor, references.working_precision(dtype)
    for name, expected in references.kl_gradients(x, target, log_target, weight, working).items():
        assert found[name].dtype == dtype
        assert_within_bound(found[name], *expected)


@each_float
@pytest.mark.parametrize("count", [1, 2, 5, 32])
def test_eltwise(isa, dtype, count):
    inputs, upstream = 1 + uniform((count, 70)), normal(70, dtype, scale=2.0**-10)
    inputs, coeff = inputs.astype(dtype), normal(count, np.float32)
    wide, g = widen(inputs), widen(upstream)

    exact = g * wide.prod(0) / wide
    found = backward(eltwise, upstream, inputs, "product")["inputs"]
    assert_within_bound(found, exact, count * unit(dtype) * abs(exact))

    first = np.arange(count)[:, None] == wide.argmax(0)
    assert_within_bound(backward(eltwise, upstream, inputs, "max")["inputs"], first * g, 0)

    found = backward(eltwise, upstream, inputs, coeff=coeff, wrt=["inputs", "coeff"])
    exact = coeff[:, None] * g
    assert_within_bound(found["inputs"], exact, unit(dtype) * abs(exact))
    assert_within_bound(found["coeff"], (wide * g).sum(1), 2.0**-50 * abs(wide * g).sum(1))


@pytest.mark.parametrize("axis", [0, 1])
def test_one_hot(axis):
    upstream = np.moveaxis(2.0 ** np.arange(12).reshape(4, 3), 1, axis)
    found = backward(one_hot, upstream, [2, 0, 9, -100], 3, 0.9, [0.1], axis, ignore_index=-100)
    assert found == {"on_value": 4 + 8, "off_value": [511 - 4 - 8]}


@each_case(ELEMENTWISE)
@each_float
def test_a_zero_upstream_gives_zero_whatever_the_inputs_hold(isa, case, dtype):
    arrays = case.around(*np.meshgrid(special_values(dtype), special_values(dtype)))
    options = {"coeff": [0.3, np.inf]} if case is ELEMENTWISE["weighted_sum"] else {}
    for upstream in 0, np.zeros_like(arrays[0]):
        assert not np.any(widen(flat(case.backward(upstream, *arrays, **options))))


@each_float
def test_a_zero_upstream_silences_rows_and_sums(dtype):
    a, b = np.meshgrid(special_values(dtype), special_values(dtype))
    assert not np.any(widen(flat(backward(kl_div_with_logits, 0, a, b, "none"))))
    assert backward(eltwise, 0, [a, b], coeff=[1, 2], wrt="coeff") == {"coeff": [0, 0]}


def test_a_clamped_infinity_has_no_gradient():
    found = backward(ndtri, [0, 1, 0], [0, 0.25, 1])["p"]
    assert found.round(4).tolist() == [0, 3.1469, 0]


@pytest.mark.parametrize(("upstream", "temperature"), [(1e37, 1.0), (3e38, 1.0), (1e-30, 1e-38)])
def test_finite_gradients_of_logits_do_not_overflow(isa, upstream, temperature):
    logits, target = np.float32([[0, 1, 2], [2, 1, 0]]) * np.float32(temperature)
    options = {"temperature": temperature}
    exact = backward(kl_div_with_logits, upstream, logits, target, dtype=np.float64, **options)
    found = backward(kl_div_with_logits, upstream, logits, target, **options)
    for name, gradient in found.items():
        np.testing.assert_allclose(gradient, exact[name], atol=1e-5 * abs(exact[name]).max())


def test_rows_outside_the_mask_are_not_read():
    logits = guarded_bytes(3 << 16, "start").view(np.float32).reshape(3, -1)
    logits[...] = normal(logits.shape)
    target, where = normal(logits.shape, np.float32, seed=1), [True, False, True]
    expected = backward(kl_div_with_logits, 1, logits, target, where=where)
    protect(logits[1])
    for name, found in backward(kl_div_with_logits, 1, logits, target, where=where).items():
        assert_same_bits(found, expected[name])
        assert not found[1].any()


@each_case(ELEMENTWISE)
@each_layout
@pytest.mark.parametrize("shape", [(3, 5), (130, 170)])
def test_any_layout_gives_the_same_bits(case, layout, shape):
    arrays = [uniform(shape, np.float32), *case.arrays(shape=shape)]
    expected = flat(case.backward(*arrays))
    for position in range(len(arrays)):
        moved = [layout(a) if k == position else a for k, a in enumerate(arrays)]
        assert_same_bits(flat(case.backward(*moved)), expected)


@pytest.mark.parametrize("function", [kl_div, kl_div_with_logits])
@pytest.mark.parametrize("shape", [(), (75,), (7, 1), (1, 1)])
def test_a_broadcast_input_gets_the_sum(function, shape):
    a, b = uniform(SHAPE), uniform(shape, seed=1)
    _, found = backward(function, 1, a, b).values()
    _, spread = backward(function, 1, a, np.broadcast_to(b, SHAPE)).values()
    axes = [axis for axis in (-2, -1) if len(shape) < -axis or shape[axis] == 1]
    assert found.shape == shape
    np.testing.assert_allclose(found, spread.sum(tuple(axes)).reshape(shape), 1e-13, 1e-16)


def test_no_elements_give_zeros():
    found = backward(kl_div, 1, np.ones((0, 3)), np.ones(3))
    assert (found["x"].shape, found["target"].tolist()) == ((0, 3), [0, 0, 0])


@pytest.mark.parametrize("depth", [0, 2])
def test_one_hot_raises_as_its_forward_call_does(depth):
    with pytest.raises(ValueError, match=r"index 5 at position \(0,\)"):
        backward(one_hot, 1, [5], depth, 0.5, out_of_range="raise")
