"""xarray: ndtri keeps the type and labels, and the others compare labels and dimension order."""

import numpy as np
import pytest

import ascend_ops as ao
from tests.support.catalogue import FORMS, each_case, is_unary
from tests.support.checks import assert_identical

from .samples import PROBABILITIES

xr = pytest.importorskip("xarray")


def labelled(values):
    coords = {"time": ("time", np.arange(6), {"units": "days"}), "site": list("abcde"), "run": 3}
    if values.shape[:1] != (6,):  # one row, weights or a number
        return xr.DataArray(values, dims=("site",)[: values.ndim])
    if values.shape != (6, 5):  # labels, or a top-k teacher
        return xr.DataArray(values, {"time": coords["time"]}, dims=("time", "k")[: values.ndim])
    return xr.DataArray(values, coords, dims=("time", "site"), name="rank")


@pytest.mark.parametrize(
    "part", [lambda a: a, lambda a: a[0, 0], lambda a: a.variable, lambda a: a.to_dataset()]
)
def test_ndtri_keeps_the_type_and_labels(part):
    result = ao.ndtri(part(labelled(PROBABILITIES)))
    xr.testing.assert_identical(result, part(labelled(ao.ndtri(PROBABILITIES))))


def test_ndtri_keeps_chunked_data_lazy():
    pytest.importorskip("dask.array")
    result = ao.ndtri(labelled(PROBABILITIES).chunk(time=4))
    assert result.chunks == ((4, 2), (5,))
    xr.testing.assert_identical(result.compute(), labelled(ao.ndtri(PROBABILITIES)))


@each_case(FORMS, lambda case: not is_unary(case))
def test_other_operators_return_numpy_arrays(case):
    assert_identical(case.through(labelled), case.through(np.asarray))


def test_dimension_order_is_checked_even_where_shapes_agree():
    square = labelled(PROBABILITIES)[:5]
    for other in (square.T, square[:, 0]):
        with pytest.raises(ValueError, match="x and target must have their dimensions in the same"):
            ao.kl_div(square, other)
    assert ao.kl_div(square, square[0]) == ao.kl_div(square.data, square.data[0])


def test_labels_are_checked_against_pandas_too():
    p = labelled(PROBABILITIES)
    for other in (p.assign_coords(time=p.time + 1), p[::-1].to_pandas()):
        with pytest.raises(ValueError, match="must have the same labels"):
            ao.eltwise([p, other])
    assert_identical(ao.eltwise([p, p.to_pandas()]), 2 * PROBABILITIES)


def test_a_row_mask_spans_the_other_dimensions():
    p = labelled(PROBABILITIES)
    assert ao.kl_div_with_logits(p, p, where=p.time > 2) == 0
    assert ao.kl_div_with_logits(p, p, axis=0, where=p.site != "a") == 0
    with pytest.raises(ValueError, match="'time' lines up with 'site'"):
        ao.kl_div_with_logits(p[:5], p[:5], where=p.site != "a")


def test_a_dataset_is_no_array():
    with pytest.raises(TypeError, match="x must be a DataArray; got a Dataset"):
        ao.kl_div(labelled(PROBABILITIES).to_dataset(), 1.0)


def test_one_hot_encodes_categorical_data_by_its_codes():
    series = pytest.importorskip("pandas").Series([1, 2, 3], dtype="category")
    as_data, as_labels = xr.DataArray(series.array), xr.DataArray(series.set_axis(series))["dim_0"]
    for x in (as_data, as_data.variable, as_labels):
        assert_identical(ao.one_hot(x), np.eye(3, dtype=np.float32))
    assert ao.eltwise([as_data]).tolist() == [1, 2, 3]
