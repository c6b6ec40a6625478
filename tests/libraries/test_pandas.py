"""pandas: ndtri keeps the type and labels, and the others compare labels."""

import numpy as np
import pytest

import ascend_ops as ao

from .calls import LOG_PROBABILITIES, PROBABILITIES, assert_identical, for_each_call

pd = pytest.importorskip("pandas")

QUARTILE = ao.ndtri(0.75)


def frame(values):
    return pd.DataFrame(values, index=list("uvwxyz"), columns=list("abcde"))


def test_ndtri_keeps_the_type_and_labels():
    p, expected = frame(PROBABILITIES), frame(ao.ndtri(PROBABILITIES))
    pd.testing.assert_frame_equal(ao.ndtri(p), expected, check_exact=True)
    pd.testing.assert_series_equal(ao.ndtri(p["b"]), expected["b"], check_exact=True)
    pd.testing.assert_index_equal(ao.ndtri(pd.Index(p["b"])), pd.Index(expected["b"]))
    assert ao.ndtri(p["b"], dtype=np.float32).dtype == np.float32


@pytest.mark.parametrize("dtype", ["Float32", "Float64"])
def test_ndtri_keeps_nullable_floats(dtype):
    p = pd.Series([0.5, None, 1], index=[7, 7, 3], dtype=dtype, name="rank")
    expected = pd.Series([0, None, np.inf], index=[7, 7, 3], dtype=dtype, name="rank")
    pd.testing.assert_series_equal(ao.ndtri(p), expected)
    pd.testing.assert_extension_array_equal(ao.ndtri(p.array), expected.array)


def test_ndtri_keeps_each_columns_dtype():
    def mixed(value):
        columns = {0: np.float32([value, value]), 1: pd.array([value, None], "Float64")}
        return pd.DataFrame(columns, index=[4, 4]).set_axis(["same", "same"], axis="columns")

    pd.testing.assert_frame_equal(ao.ndtri(mixed(0.75)), mixed(QUARTILE))


def test_ndtri_returns_out():
    out = np.empty(1)
    assert ao.ndtri(pd.Series([0.75]), out=out) is out
    assert out[0] == QUARTILE


@for_each_call(np.float32, skip=["ndtri"])
@pytest.mark.parametrize("nullable", [False, True])
def test_other_operators_return_numpy_arrays(call, nullable):
    def wrap(values):
        return frame(values).convert_dtypes() if nullable else frame(values)

    assert_identical(call(wrap), call(np.asarray))


def test_missing_values_are_nan_in_data_and_refused_in_masks_and_indices():
    values = pd.Series([1, None], dtype="Int64")
    assert_identical(ao.eltwise([values, values]), np.array([2, np.nan]))
    assert ao.kl_div(-1.0, values, where=values.notna()) == 1
    with pytest.raises(ValueError, match="where must have no missing values"):
        ao.kl_div(-1.0, values, where=values > 0)
    with pytest.raises(ValueError, match="x must have no missing values"):
        ao.one_hot(values)


def test_differing_labels_are_refused():
    x, p = frame(LOG_PROBABILITIES), frame(PROBABILITIES)
    weights = pd.Series(1.0, index=p.index)
    for names, call in [
        ("x and target", lambda: ao.kl_div(x, p[::-1])),
        ("x and target", lambda: ao.kl_div(x, p[list("edcba")])),
        ("x and target", lambda: ao.kl_div(x[:5], p["a"][:5])),
        ("x and where", lambda: ao.kl_div(x, p, where=p[::-1] > 0)),
        (r"inputs\[1\] and inputs\[2\]", lambda: ao.eltwise([PROBABILITIES, x, p[::-1]])),
        ("inputs and coeff", lambda: ao.eltwise(p, coeff=weights[::-1])),
        ("logits and where", lambda: ao.kl_div_with_logits(x, p, where=weights[::-1] > 0)),
    ]:
        with pytest.raises(ValueError, match=f"{names} must have the same labels"):
            call()


def test_labels_are_compared_along_the_axes_that_meet():
    x, p = frame(LOG_PROBABILITIES), frame(PROBABILITIES)
    assert ao.kl_div(x, p.loc["u"]) == ao.kl_div(x.to_numpy(), PROBABILITIES[0])
    for axis, keep in [(1, p["a"] > 0.1), (0, p.loc["u"] > 0.1)]:
        assert_identical(
            ao.kl_div_with_logits(x, p, axis=axis, where=keep),
            ao.kl_div_with_logits(x.to_numpy(), p.to_numpy(), axis=axis, where=keep.to_numpy()),
        )


def test_text_is_refused():
    with pytest.raises(TypeError, match=r"\bp\b"):
        ao.ndtri(pd.Series(["0.5"]))


@pytest.mark.parametrize("column", [["a"], pd.Categorical(["a"]), pd.to_datetime([0]), [1j]])
def test_a_column_that_holds_no_real_numbers_is_named(column):
    table = pd.DataFrame({"rank": [0.5], "note": column})
    with pytest.raises(TypeError, match="column 'note' of p has dtype"):
        ao.ndtri(table)
    with pytest.raises(TypeError, match="column 'note' of target has dtype"):
        ao.kl_div(0.0, table)


def test_a_categorical_column_of_numbers_is_read():
    assert ao.ndtri(pd.DataFrame({"rank": pd.Categorical([0.75])})).iloc[0, 0] == QUARTILE


def test_a_nullable_value_out_of_range_becomes_missing():
    assert ao.ndtri(pd.Series([2.0], dtype="Float64"))[0] is pd.NA


def test_coeff_labelled_with_the_inputs_names_must_be_in_their_order():
    inputs = [pd.Series([1.0], name="a"), pd.Series([10.0], name="b")]
    with pytest.raises(ValueError, match=r"coeff must .* \['a', 'b'\]; got \['b', 'a'\]"):
        ao.eltwise(inputs, coeff=pd.Series({"b": 1, "a": 0}))
    for coeff in (pd.Series({"a": 0, "b": 1}), pd.Series([0, 1])):
        assert ao.eltwise(inputs, coeff=coeff).tolist() == [10]
