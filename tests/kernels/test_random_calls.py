"""Seeded Hypothesis tests: any call gives the right answer."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

import ascend_ops
from ascend_ops import Reduction, bfloat16, eltwise, one_hot
from ascend_ops.testing import assert_within_ulp
from tests.support import exact_normal, references
from tests.support.arrays import FLOATS, INTEGERS, LAYOUTS, special_values, uniform
from tests.support.catalogue import FLOAT_PATHS, UNARY, max_ulp
from tests.support.checks import assert_same_bits, check_kl_div, check_kl_div_with_logits

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=150)

layouts = st.sampled_from(list(LAYOUTS)).map(LAYOUTS.get)
result_dtypes = st.none() | st.sampled_from(FLOATS)
whole_dtypes = st.sampled_from([bool, *INTEGERS])


def shapes(min_dims=0):
    sides = st.sampled_from([2, 3, 1, 5, 9, 17, 33, 70, 0])
    return (
        st.lists(sides, min_size=min_dims, max_size=4)
        .filter(lambda s: np.prod(s) < 6000)
        .map(tuple)
    )


@st.composite
def broadcastable_to(draw, shape):
    if draw(st.booleans()):
        return shape
    tail = shape[draw(st.integers(0, len(shape))) :]
    return tuple(draw(st.sampled_from([side, 1])) for side in tail)


@st.composite
def whole_numbers(draw, shape, low=0, high=3):
    values = np.random.default_rng(draw(st.integers(0, 99))).integers(low, high, shape)
    return draw(layouts)(np.asarray(values).astype(draw(whole_dtypes)))


@st.composite
def operands(draw, shape):
    """Mostly floats inside (0, 1), with a few special values; sometimes integers."""
    if draw(st.integers(0, 7)) == 7:
        return draw(whole_numbers(shape))
    dtype = draw(st.sampled_from(FLOATS))
    values = uniform(shape, dtype, draw(st.integers(0, 99)))
    specials = st.tuples(st.integers(0, 6000), st.sampled_from(special_values(dtype).tolist()))
    for position, special in draw(st.lists(specials, max_size=3 if values.size else 0)):
        values.flat[position % values.size] = special
    return draw(layouts)(values)


def masks(shape):
    return st.none() | broadcastable_to(shape).flatmap(lambda own: whole_numbers(own, high=2))


@st.composite
def broadcast_pairs(draw, min_dims=0):
    shape = draw(shapes(min_dims))
    pair = [draw(operands(shape)), draw(operands(draw(broadcastable_to(shape))))]
    return draw(st.permutations(pair)), shape


@seeded
@given(st.sampled_from(UNARY), shapes().flatmap(operands), result_dtypes)
def test_unary_functions(name, x, dtype):
    result = getattr(ascend_ops, name)(x, dtype=dtype)
    assert result.dtype == (dtype or references.promote(x))
    references.skip_unless_long_double_is_wider_than(result.dtype)
    # A half result from another dtype is a rounded float32, which has an error of its own.
    slack = 2**-11 * (result.itemsize == 2)
    assert_within_ulp(result, exact_normal.exact(name, x), max_ulp(name, result.dtype) + slack)


@seeded
@given(st.data(), shapes(), st.sampled_from(["product", "sum", "max"]), result_dtypes)
def test_eltwise(data, shape, mode, dtype):
    views = broadcastable_to(shape).flatmap(operands).map(lambda x: np.broadcast_to(x, shape))
    inputs = data.draw(st.lists(views, min_size=1, max_size=6))
    promoted = references.promote(*inputs)
    working = references.working_precision(promoted, dtype or promoted)
    expected = references.round_to(references.eltwise(inputs, mode, working), dtype or promoted)
    assert_same_bits(eltwise(inputs, mode, dtype=dtype), expected)


@seeded
@given(st.data(), broadcast_pairs(), st.sampled_from(Reduction), st.booleans(), result_dtypes)
def test_kl_div(data, drawn, reduction, log_target, dtype):
    pair, shape = drawn
    options = {"where": data.draw(masks(shape))}
    if reduction in (Reduction.MEAN, Reduction.SUM):
        options["axis"] = data.draw(st.none() | arrays.valid_tuple_axes(len(shape)))
        options["keepdims"] = data.draw(st.booleans())
    check_kl_div(*pair, reduction.name.lower(), log_target, dtype=dtype, **options)


@seeded
@given(
    st.data(),
    broadcast_pairs(min_dims=1),
    st.sampled_from(["none", "mean", "sum"]),
    st.sampled_from([1, 0.7, 1e-3, 1e-20, 5]),
    result_dtypes,
)
def test_kl_div_with_logits(data, drawn, reduction, temperature, dtype):
    pair, shape = drawn
    axis = data.draw(st.integers(-len(shape), len(shape) - 1))
    where = data.draw(masks(tuple(np.delete(shape, axis).tolist())))
    check_kl_div_with_logits(
        *pair, reduction, axis=axis, temperature=temperature, where=where, dtype=dtype
    )


@seeded
@given(
    st.data(),
    shapes().flatmap(lambda shape: whole_numbers(shape, -7, 7)),
    st.integers(0, 9),
    st.sampled_from([(1, 0), (0, 1), (1, 1)]),
    st.sampled_from([bool, *INTEGERS, *FLOATS]),
    st.sampled_from(["off", "wrap"]),
    st.none() | st.integers(-3, 3),
)
def test_one_hot(data, x, depth, values, dtype, out_of_range, ignore_index):
    arguments = x, depth, *values, data.draw(st.integers(-x.ndim - 1, x.ndim))
    expected = references.one_hot(
        *arguments, dtype=dtype, wrap=out_of_range == "wrap", ignore_index=ignore_index
    )
    out = data.draw(st.none() | layouts.map(lambda layout: layout(np.ones_like(expected))))
    dtype = dtype if out is None else None
    result = one_hot(
        *arguments, out_of_range=out_of_range, ignore_index=ignore_index, dtype=dtype, out=out
    )
    assert_same_bits(result, expected)


@st.composite
def views_into(draw, buffer, shape):
    """A view with a drawn dtype, offset, axis order and steps, none of whose elements coincide."""
    dtype = np.dtype(draw(st.sampled_from([np.float32, np.float32, bfloat16, np.float64])))
    strides, span = [0] * len(shape), dtype.itemsize
    for axis in draw(st.permutations(range(len(shape)))):
        strides[axis] = span * draw(st.sampled_from([1, 1, 2]))
        span = strides[axis] * shape[axis]
    view = np.ndarray(shape, dtype, buffer, draw(st.sampled_from([0, 2, 4, 8, 64])), strides)
    return view[(*(slice(None, None, draw(st.sampled_from([1, -1]))) for _ in shape), ...)]


@settings(seeded, max_examples=400)
@given(st.data(), shapes(min_dims=1).filter(all), st.sampled_from(list(FLOAT_PATHS)))
def test_views_of_one_buffer_as_inputs_and_out(data, shape, name):
    # bfloat16 values inside (0, 1) are also such values when read as float32, and tiny as float64.
    buffer = uniform(4 * 2 ** len(shape) * np.prod(shape) + 32, bfloat16).view(np.uint8)
    snapshot = buffer.copy()
    a, b = (data.draw(views_into(buffer, shape)) for _ in range(2))
    out = data.draw(views_into(buffer, np.shape(FLOAT_PATHS[name].of(a, b))))

    out[...] = FLOAT_PATHS[name].of(a, b, dtype=out.dtype)
    expected, buffer[:] = buffer.copy(), snapshot
    FLOAT_PATHS[name].of(a, b, out=out)
    assert_same_bits(buffer, expected)
