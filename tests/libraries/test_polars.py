"""polars: a unary function keeps the type and nulls, and the others compare columns' names."""

import numpy as np
import pytest

import ascend_ops as ao
from tests.support.catalogue import UNARY
from tests.support.checks import assert_same_bits

pl = pytest.importorskip("polars")


@pytest.mark.parametrize("name", UNARY)
@pytest.mark.parametrize("dtype", ["Float32", "Float64"])
@pytest.mark.parametrize("engine", ["in-memory", "streaming"])
def test_an_expression_keeps_its_name_dtype_and_nulls(name, dtype, engine):
    function, values = getattr(ao, name), [0.25, None, np.nan, -0.5]
    frame = pl.LazyFrame({"a": values}, {"a": getattr(pl, dtype)})
    query = frame.select(function(pl.col("a")))
    assert query.collect_schema() == frame.collect_schema()
    result = query.collect(engine=engine)["a"]
    assert result.is_null().to_list() == [False, True, False, False]
    assert_same_bits(result.to_numpy(), function(np.array(values, dtype.lower())))


def test_several_columns_groups_and_chains():
    frame = pl.DataFrame({"g": [1, 1, 2], "a": [1, None, 0], "b": [True, False, None]})
    found = frame.select(ao.ndtr(pl.col("a").cast(pl.Int8)), ao.ndtr(pl.col("b")))
    assert found.to_dict(as_series=False) == {
        "a": [ao.ndtr(1), None, 0.5],
        "b": [ao.ndtr(1), 0.5, None],
    }
    assert frame.select(ao.ndtr(pl.all())).columns == frame.columns
    sums = frame.group_by("g").agg(ao.ndtri(ao.ndtr(pl.col("a"))).sum()).sort("g")
    assert sums["a"].to_list() == pytest.approx([1, 0])
    assert frame.clear().select(ao.ndtr(pl.col("a"), dtype=np.float32)).dtypes == [pl.Float32]


@pytest.mark.parametrize("dtype", ["Float32", "Float64", "Int8", "Boolean"])
def test_a_series_and_a_frame_keep_their_names_and_nulls(dtype):
    series = pl.Series("score", [0, None]).cast(getattr(pl, dtype))
    result = ao.ndtr(series)
    assert (type(result), result.name, result.to_list()) == (pl.Series, "score", [0.5, None])
    assert result.dtype == (pl.Float32 if dtype == "Float32" else pl.Float64)
    assert ao.ndtr(series.to_frame()).equals(result.to_frame())


def test_an_operator_of_several_arrays_reads_a_null_as_nan():
    assert_same_bits(ao.eltwise([pl.Series([0, None])]), np.array([0, np.nan]))


def test_frames_must_have_their_columns_in_one_order():
    frame = pl.DataFrame({"a": [0.25], "b": [0.75]})
    assert ao.kl_div(frame, frame) == ao.kl_div(frame.to_numpy(), frame.to_numpy())
    swapped = frame.select("b", "a")
    for call in (
        lambda: ao.kl_div(frame, swapped),
        lambda: ao.eltwise([frame, swapped]),
        lambda: ao.compare_logits(frame, swapped),
        lambda: ao.backward(ao.ndtr, swapped, frame),
        lambda: ao.kl_div([frame], [swapped]),
    ):
        with pytest.raises(ValueError, match=r"same labels in the same order.*\['b', 'a'\]"):
            call()


def test_what_an_expression_cannot_do():
    column = pl.col("a")
    for call in (
        lambda: ao.kl_div(column, column),
        lambda: ao.ndtr(column, out=np.zeros(1)),
        lambda: ao.backward(ao.ndtr, 1, column),
    ):
        with pytest.raises(TypeError, match="x is a polars expression"):
            call()
    with pytest.raises(TypeError, match="float32 or float64 with a polars expression"):
        ao.ndtr(column, dtype=ao.bfloat16)
    for values in (
        ["0.5"],
        [[1.0, None]],
        [{"b": 1.0}],
        pl.Series([[1.0, None]], dtype=pl.Array(pl.Float64, 2)),
    ):
        with pytest.raises(
            (TypeError, pl.exceptions.PolarsError), match=r"column of numbers|(?i:str)"
        ):
            pl.DataFrame({"a": values}).select(ao.ndtr(column))
