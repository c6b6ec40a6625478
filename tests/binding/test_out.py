"""`out=`: it sets the dtype, is returned, and may overlap the inputs in any way."""

import numpy as np
import pytest
from numpy.lib.stride_tricks import as_strided

from ascend_ops import eltwise, kl_div, kl_div_with_logits
from tests.support.arrays import LAYOUTS, each_float, uniform
from tests.support.catalogue import ELEMENTWISE, FLOAT_PATHS, REDUCING, each_case
from tests.support.checks import assert_same_bits

# Each takes a square buffer to the views (a, b, out).
OVERLAPS = {
    "first_input": lambda m: (m[::2], m[1::2], m[::2]),
    "second_input": lambda m: (m[::2], m[1::2], m[1::2]),
    "both_inputs": lambda m: (m, m, m),
    "one_ahead": lambda m: (m.ravel()[:-1], m.ravel()[:-1], m.ravel()[1:]),
    "one_behind": lambda m: (m.ravel()[1:], m.ravel()[1:], m.ravel()[:-1]),
    "between_the_inputs": lambda m: (m[:-2], m[2:], m[1:-1]),
    "reversed": lambda m: (m, m, m[::-1, ::-1]),
    "transposed": lambda m: (m.T, m, m),
    "interleaved": lambda m: (m[:, ::2], m[:, ::2], m[:, 1::2]),
    "broadcast_row": lambda m: (np.broadcast_to(m[0], m.shape), m, m),
    "byte_swapped": lambda m: (m, m, m.view(m.dtype.newbyteorder())),
    "narrower": lambda m: (m, m, m.ravel().view(np.float16)[: m.size].reshape(m.shape)),
    "narrower_same_strides": lambda m: (m, m, m.view(np.float16)[:, ::2]),
    "wider": lambda m: (*[m.ravel()[: m.size // 2]] * 2, m.ravel().view(np.float64)),
}


@each_case(FLOAT_PATHS)
@each_float
def test_out_sets_the_dtype_and_is_returned(case, dtype):
    a, b = uniform((5, 70), np.float32), uniform((5, 70), np.float32, seed=1)
    expected = np.asarray(case.of(a, b, dtype=dtype))
    for layout in LAYOUTS.values():
        out = layout(np.full_like(expected, np.nan))
        assert case.of(a, b, out=out) is out
        assert_same_bits(out, expected)
    assert_same_bits(case.of(a, b, dtype=dtype, out=np.empty_like(expected)), expected)


@each_case(ELEMENTWISE)
@pytest.mark.parametrize("views", OVERLAPS.values(), ids=OVERLAPS)
@pytest.mark.parametrize("side", [6, 400])
def test_elementwise_overlap_is_as_if_the_inputs_were_copied(case, views, side):
    a, b, out = views(uniform((side, side), np.float32))
    expected = case.of(a.copy(), b.copy(), dtype=out.dtype.type)
    assert_same_bits(case.of(a, b, out=out), expected)


@each_case(REDUCING)
@pytest.mark.parametrize("side", [6, 400])
@pytest.mark.parametrize("place", [np.s_[0], np.s_[-1], np.s_[:, 0], np.s_[::-1, -1]], ids=repr)
@pytest.mark.parametrize("holder", [0, 1])
def test_a_reduction_may_write_into_its_input(case, side, place, holder):
    pair = uniform((2, side, side), np.float32)
    expected = case.of(*pair)
    out = pair[holder][place] if expected.ndim else pair[holder][place][0, ...]
    assert_same_bits(case.of(*pair, out=out), expected)


def test_out_may_be_any_of_many_inputs():
    for position in range(32):
        inputs = uniform((32, 3001), np.float32)
        expected = eltwise(inputs)
        assert_same_bits(eltwise(inputs, out=inputs[position]), expected)


def test_out_may_hold_the_weights():
    inputs, coeff = uniform((20, 20)), uniform(20, seed=1)
    expected = eltwise(inputs, coeff=coeff)
    assert_same_bits(eltwise(inputs, coeff=coeff, out=coeff), expected)


@pytest.mark.parametrize(
    ("operator", "shape"), [(kl_div, (9001,)), (kl_div_with_logits, (9001, 3))]
)
def test_out_may_hold_the_mask(operator, shape):
    a, b = uniform((2, *shape), np.float32)
    mask = np.arange(9001, dtype=np.int32) % 3 % 2
    expected = operator(a, b, "none", where=mask)
    assert_same_bits(operator(a, b, "none", where=mask, out=mask.view("f4")[::-1]), expected)


def test_out_has_the_kept_dimensions():
    a, b = uniform((2, 3, 4, 5))
    out = kl_div(a, b, axis=(0, 2), keepdims=True, out=np.empty((1, 4, 1)))
    assert_same_bits(out.ravel(), kl_div(a, b, axis=(0, 2)))


@each_case(ELEMENTWISE)
@pytest.mark.parametrize(
    ("shape", "strides"),
    [((1000, 300), (8, 8)), ((3, 4), (24, 8)), ((5,), (4,)), ((3, 3), (16, -8))],
)
def test_an_out_that_overlaps_itself_is_refused(case, shape, strides):
    memory = np.ones(2000)
    view = as_strided(memory[10:], shape, strides)
    with pytest.raises(ValueError, match="out overlaps itself"):
        case.of(view, view, out=view)
    assert np.all(memory == 1)


def test_axes_may_interleave_without_overlapping():
    out = as_strided(np.zeros(20), (3, 2), (16, 24))
    assert_same_bits(eltwise([uniform((3, 2))], out=out), uniform((3, 2)))
