"""pandas: a unary function keeps the type and labels, and the other operators give NumPy arrays."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .._ascend_ops import read_array
from .._core.call import Call, Operand
from .._core.description import Kind
from .adapter import Adapter
from .pandas_categories import with_codes


class _Pandas(Adapter):
    library = "pandas"

    def to_numpy(self, name: Operand, value: Any) -> Any:
        _check_columns(name, value)
        return _to_numpy(value)

    def unwrap(self, call: Call) -> Call:
        encodes = call.operator.kind is Kind.ENCODING
        call = with_codes(call) if encodes else call
        for name, value in call.operands_of(self.library).items():
            # Elsewhere a missing value reads as NaN, which no mask or index can hold.
            if (encodes or name in call.operator.selectors) and np.any(np.asarray(value.isna())):
                raise ValueError(f"{name} must have no missing values; use .fillna(value)")
        return super().unwrap(call)

    def run_unary(self, call: Call, name: Operand, value: Any) -> Any:
        _check_columns(name, value)
        return _keep_labels(call, value)


ADAPTER = _Pandas()


def _check_columns(name: Operand, frame: Any) -> None:
    """Have the extension refuse a column that holds no real numbers, under the column's name."""
    for position, dtype in enumerate(frame.dtypes if isinstance(frame, pd.DataFrame) else []):
        if dtype.kind not in "biuf":
            column = frame.iloc[:0, position]
            read_array(_to_numpy(column), f"column {column.name!r} of {name}")


def _keep_labels(call: Call, p: Any) -> Any:
    if isinstance(p, pd.DataFrame) and not _is_one_numpy_array(p):
        columns = dict(enumerate(_keep_labels(call, column.array) for column in _columns(p)))
        return pd.DataFrame(columns, p.index, copy=False).set_axis(p.columns, axis="columns")
    values = call.with_operands({call.operator.data[0]: _to_numpy(p)}).run()
    if isinstance(p, pd.DataFrame):
        return pd.DataFrame(values, p.index, p.columns, copy=False)
    if _is_nullable(p.dtype) and values.dtype in (np.float32, np.float64):
        values = pd.array(values, copy=False)
    if isinstance(p, pd.Series):
        return pd.Series(values, p.index, name=p.name, copy=False)
    if isinstance(p, pd.Index):
        return pd.Index(values, name=p.name, copy=False)
    return values


def _to_numpy(value: Any) -> NDArray[Any]:
    if isinstance(value, pd.DataFrame):
        if _is_one_numpy_array(value):
            return np.asarray(value)
        return np.stack([_to_numpy(column) for column in _columns(value)], axis=1)
    if not _is_nullable(value.dtype):
        return np.asarray(value)
    dtype = value.dtype.numpy_dtype
    if np.any(value.isna()):
        return np.asarray(value.to_numpy(dtype if dtype.kind == "f" else float, na_value=np.nan))
    return np.asarray(value, dtype)


def _is_nullable(dtype: Any) -> bool:
    return getattr(dtype, "na_value", None) is pd.NA and hasattr(dtype, "numpy_dtype")


def _is_one_numpy_array(frame: pd.DataFrame) -> bool:
    dtypes = set(frame.dtypes)
    return len(dtypes) <= 1 and all(isinstance(dtype, np.dtype) for dtype in dtypes)


def _columns(frame: pd.DataFrame) -> list[Any]:
    return [column for _, column in frame.items()]
