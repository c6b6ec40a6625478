"""polars: a unary function of an expression is an expression, which keeps its nulls."""

import functools
from typing import NoReturn

import numpy as np
import polars as pl

from .._description import Kind
from .call import Call

_RESULT_DTYPES = {"float32": pl.Float32, "float64": pl.Float64}


def run(call: Call) -> pl.Expr:
    if call.operator.kind is not Kind.UNARY or call.options["out"] is not None:
        _refuse(call)
    ((name, expression),) = call.operands.items()
    # Multiplying by 1.0 turns any numbers into floats. Otherwise small integers would reach NumPy
    # as float32 in batches that have a null, and as integers in the others.
    floats: pl.Expr = expression * 1.0
    dtype = call.options["dtype"]
    if dtype is not None and np.dtype(dtype).name not in _RESULT_DTYPES:
        raise TypeError(
            f"dtype must be NumPy's float32 or float64 with a polars expression; got {dtype}"
        )
    # An expression of several columns cannot declare its dtypes, so polars finds them by a trial
    # call. That hides the cause of any error, so a single column's dtype is declared.
    own_dtype = None if floats.meta.has_multiple_outputs() else pl.dtype_of(floats)
    return floats.map_batches(
        functools.partial(_on_batch, call.with_operands({name: None})),
        own_dtype if dtype is None else _RESULT_DTYPES[np.dtype(dtype).name],
        is_elementwise=True,
    )


def _refuse(call: Call) -> NoReturn:
    name = next(iter(call.operands_of("polars")))
    raise TypeError(
        f"{name} is a polars expression, which only a plain call of a function of one array takes, "
        "with no out; select it from its frame, and pass the Series"
    )


unwrap = _refuse


def _on_batch(call: Call, series: pl.Series) -> pl.Series:
    (name,) = call.operands
    if series.dtype == pl.Null:
        return series
    if not series.dtype.is_float():
        raise TypeError(f"{name} must be a column of numbers; {series.name!r} is {series.dtype}")
    result = pl.Series(series.name, call.with_operands({name: series.to_numpy()}).run())
    return result.scatter(series.is_null().arg_true(), None) if series.has_nulls() else result
