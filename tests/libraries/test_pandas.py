"""pandas: ndtri keeps the type and labels, and the others compare labels."""

from collections import deque

import numpy as np
import pytest

import ascend_ops as ao
from tests.support.catalogue import FORMS, each_case, is_unary
from tests.support.checks import assert_identical

from .samples import INDICES, LOG_PROBABILITIES, PROBABILITIES

pd = pytest.importorskip("pandas")

QUARTILE = ao.ndtri(0.75)


def frame(values):
    """Label six rows, and up to five columns."""
    if values.ndim == 1:
        return pd.Series(
            values, index=list("uvwxyz" if len(values) == 6 else "abcde")[: len(values)]
        )
    return pd.DataFrame(values, index=list("uvwxyz"), columns=list("abcde")[: values.shape[1]])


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


@each_case(FORMS, lambda case: not is_unary(case))
@pytest.mark.parametrize("nullable", [False, True])
def test_other_operators_return_numpy_arrays(case, nullable):
    def wrap(values):
        if not values.ndim:
            return values
        return frame(values).convert_dtypes() if nullable else frame(values)

    assert_identical(case.through(wrap), case.through(np.asarray))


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


@pytest.mark.parametrize("kind", [pd.Categorical, pd.CategoricalIndex, pd.Series])
@pytest.mark.parametrize("values", [[1, 2, 3], ["a", "b", "c"], [-0.5, 0.5, 9.5]])
@pytest.mark.parametrize("depth", [None, 3, np.array([3])])
def test_one_hot_encodes_a_categorical_by_its_codes(kind, values, depth):
    assert_identical(ao.one_hot(kind(pd.Categorical(values)), depth), np.eye(3, dtype=np.float32))


def test_one_hot_has_a_column_for_each_category_in_order():
    x = pd.Series(pd.Categorical(["low", "high"], ["low", "mid", "high", "unused"]))
    assert_identical(ao.one_hot(x, dtype=bool), pd.get_dummies(x).to_numpy())
    assert ao.one_hot(x[:0]).shape == (0, 4)
    assert ao.one_hot(pd.Categorical([None])).shape == (1, 0)


@pytest.mark.parametrize("out_of_range", ["off", "raise", "wrap"])
@pytest.mark.parametrize("ignore_index", [None, -1, 0, 2])
def test_a_missing_category_gives_a_row_of_off_value(out_of_range, ignore_index):
    x = pd.Categorical([None, "b"], ["a", "b"])
    result = ao.one_hot(x, None, 9, 5, out_of_range=out_of_range, ignore_index=ignore_index)
    assert result.tolist() == [[5, 5], [5, 9]]


def test_ignore_index_is_a_code():
    x = pd.Categorical([1, 2, 255])
    assert ao.one_hot(x, None, 9, 5, ignore_index=1).tolist() == [[9, 5, 5], [0, 0, 0], [5, 5, 9]]
    with pytest.raises(ValueError, match=r"ignore_index must be a code.*255.*with code 2"):
        ao.one_hot(x, ignore_index=255)


def test_a_depth_below_the_number_of_categories():
    x = pd.Categorical([None, "a", "b"])
    assert ao.one_hot(x, 1).tolist() == [[0], [1], [0]]
    assert ao.one_hot(x, 1, out_of_range="raise", ignore_index=1).tolist() == [[0], [1], [0]]
    with pytest.raises(ValueError, match=r"category 'b' at position \(2,\).* in \[0, 1\)"):
        ao.one_hot(x, 1, out_of_range="raise")


@pytest.mark.parametrize("bad", [{"out_of_range": 0}, {"ignore_index": "a"}, {"depth": "2"}])
def test_options_are_checked_for_a_categorical_too(bad):
    with pytest.raises(TypeError, match=f"{next(iter(bad))} must be"):
        ao.one_hot(pd.Categorical(["a"]), **bad)


def test_categorical_columns_must_agree_on_their_codes():
    first = pd.Categorical(["a", None], ["a", "b"])
    table = pd.DataFrame({"first": first, "second": pd.Categorical(["b", "a"])})
    assert ao.one_hot(table).tolist() == [[[1, 0], [0, 1]], [[0, 0], [1, 0]]]
    for second in (first.reorder_categories(["b", "a"]), pd.Categorical(["a", "c"]), [0, 1]):
        with pytest.raises(ValueError, match=r"x must have the same categories.*'second'"):
            ao.one_hot(table.assign(second=second))
    own_codes = pd.DataFrame({"first": pd.Categorical([0, 1]), "second": [2, 0]})
    assert_identical(ao.one_hot(own_codes), ao.one_hot([[0, 2], [1, 0]]))


def test_only_the_indices_are_read_as_codes():
    assert ao.one_hot([0], pd.Categorical([2]), pd.Categorical([7])).tolist() == [[7, 0]]


def test_labelled_rows_of_logits_must_line_up():
    logits, labels = frame(LOG_PROBABILITIES), frame(INDICES[:, 0])[::-1]
    for call in (
        lambda: ao.cross_entropy_with_logits(logits, labels),
        lambda: ao.compare_logits(logits, logits, labels),
        lambda: ao.sparse_kl_div_with_logits(logits, labels.to_frame(), -1.0 - labels.to_frame()),
    ):
        with pytest.raises(ValueError, match="same labels in the same order"):
            call()


def test_a_lists_items_need_the_same_labels_only_if_they_meet_another_argument():
    rows = [pd.Series([0.5], ["a"]), pd.Series([0.5], ["b"])]
    assert ao.ndtri(rows).tolist() == [[0], [0]]
    with pytest.raises(ValueError, match="the items of x must have the same labels"):
        ao.kl_div(rows, [0.5])


def test_labels_are_compared_inside_lists_too():
    p = frame(PROBABILITIES)["a"]
    assert ao.kl_div([p, p], p) == ao.kl_div([p.values, p.values], p.values)
    for x, target in ([p], [p[::-1]]), ([[p]], p[::-1]), ([p, p[::-1]], 0.5):
        with pytest.raises(ValueError, match="must have the same labels"):
            ao.kl_div(x, target)


@pytest.mark.parametrize("kind", [pd.Categorical, pd.Series, pd.DataFrame])
@pytest.mark.parametrize("nest", [lambda x: [x], lambda x: ([x],), lambda x: deque([x])])
def test_categories_inside_a_list_are_not_read_by_value(kind, nest):
    with pytest.raises(TypeError, match="x holds categories inside"):
        ao.one_hot(nest(kind(pd.Categorical([1, 2]))))


def test_a_dask_frame_is_read_as_pandas_would_be():
    dd = pytest.importorskip("dask.dataframe")
    table = pd.DataFrame({"size": pd.Categorical([10, 30, 20])})
    for x in table, table["size"]:
        assert_identical(ao.one_hot(dd.from_pandas(x, 2)), ao.one_hot(x))
    p = frame(PROBABILITIES)
    assert_identical(ao.ndtri(dd.from_pandas(p, 2)), ao.ndtri(PROBABILITIES))
    with pytest.raises(ValueError, match="must have the same labels"):
        ao.kl_div(dd.from_pandas(p, 2), p[list("edcba")])


def test_arrows_categories_are_not_read_by_value():
    with pytest.raises(TypeError, match="x holds categories inside a DictionaryArray"):
        ao.one_hot(pytest.importorskip("pyarrow").array(pd.Categorical([1, 2])))
