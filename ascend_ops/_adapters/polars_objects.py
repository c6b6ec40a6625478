"""polars: a unary function keeps the type, names and nulls, and the others give NumPy arrays."""

import functools
from typing import Any

import numpy as np
import polars as pl

from .._core.call import Call, Operand
from .adapter import Adapter

_RESULT_DTYPES = {"float32": pl.Float32, "float64": pl.Float64}


class _Polars(Adapter):
    library = "polars"

    def to_numpy(self, name: Operand, value: Any) -> Any:
        if isinstance(value, pl.Expr):
            raise TypeError(
                f"{name} is a polars expression, which only a plain call of a function of one "
                "array takes, with no out; select it from its frame, and pass the Series"
            )
        return np.asarray(value)

    def run_unary(self, call: Call, name: Operand, value: Any) -> Any:
        if isinstance(value, pl.Expr):
            return _of_expression(call, name, value)
        frame = value.to_frame() if isinstance(value, pl.Series) else value
        if any(dtype.is_nested() for dtype in frame.dtypes):  # Rows of numbers make a matrix.
            return self.unwrap(call).run()
        _check_dtype(call)
        columns = [_on_column(call, column) for column in frame]
        return columns[0] if isinstance(value, pl.Series) else pl.DataFrame(columns)


ADAPTER = _Polars()


def _check_dtype(call: Call) -> None:
    dtype = call.options["dtype"]
    if dtype is not None and np.dtype(dtype).name not in _RESULT_DTYPES:
        raise TypeError(
            "dtype must be NumPy's float32 or float64 with a polars expression, Series or "
            f"DataFrame; got {dtype}. For another, pass .to_numpy()"
        )


def _of_expression(call: Call, name: Operand, expression: pl.Expr) -> pl.Expr:
    _check_dtype(call)
    # Multiplying by 1.0 turns any numbers into floats. Otherwise small integers would reach NumPy
    # as float32 in batches that have a null, and as integers in the others.
    floats: pl.Expr = expression * 1.0
    dtype = call.options["dtype"]
    # An expression of several columns cannot declare its dtypes, so polars finds them by a trial
    # call. That hides the cause of any error, so a single column's dtype is declared.
    own_dtype = None if floats.meta.has_multiple_outputs() else pl.dtype_of(floats)
    return floats.map_batches(
        functools.partial(_on_column, call.with_operands({name: None})),
        own_dtype if dtype is None else _RESULT_DTYPES[np.dtype(dtype).name],
        is_elementwise=True,
    )


def _on_column(call: Call, series: pl.Series) -> pl.Series:
    (name,) = call.operands
    if series.dtype == pl.Null:
        return series
    if series.dtype.is_integer() or series.dtype == pl.Boolean:
        series = series.cast(pl.Float64)
    if not series.dtype.is_float():
        raise TypeError(f"{name} must be a column of numbers; {series.name!r} is {series.dtype}")
    result = pl.Series(series.name, call.with_operands({name: series.to_numpy()}).run())
    return result.scatter(series.is_null().arg_true(), None) if series.has_nulls() else result
