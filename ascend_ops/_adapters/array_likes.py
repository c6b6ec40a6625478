"""Whatever has no adapter of its own: lists, buffers, ranges, anything with `__array__`."""

from typing import Any

import numpy as np

from .._ascend_ops import read_array
from .._core.call import Call, Operand
from .._core.description import Kind, Role
from .._core.libraries import ARRAY_LIKE, is_container, library_of
from .._core.screening import screen
from .adapter import Adapter
from .labels import labelled_items

_ALLOWED = {
    Role.DATA_LIST: "a sequence of arrays, or one array",
    Role.WEIGHTS: "a sequence of real numbers",
    Role.SIZE: "an integer",
    Role.REAL: "a real number",
}


class _ArrayLikes(Adapter):
    library = ARRAY_LIKE

    def to_numpy(self, name: Operand, value: Any, role: Role = Role.DATA) -> Any:
        if is_container(value):
            return read_array(value, name)
        screen(name, value)
        array = np.asanyarray(value)  # asarray would drop the mask if `__array__` gave one.
        if array.dtype == object and array.ndim == 0:
            allowed = _ALLOWED.get(role, "an array or a number")
            raise TypeError(f"{name} must be {allowed}; got {type(value).__name__}")
        return array

    def unwrap(self, call: Call) -> Call:
        operands = call.operands_of(self.library)
        for name, value in operands.items():
            role = call.operator.roles[name] if isinstance(name, str) else Role.DATA
            if _is_dask_frame(value) and call.operator.kind is not Kind.UNARY:
                operands[name] = value.compute()  # pandas' adapter reads its labels and categories.
                continue
            operands[name] = self.to_numpy(name, value, role)
            if role is Role.INDICES and any(map(_has_categories, labelled_items(value))):
                raise TypeError(
                    f"{name} holds categories inside a {type(value).__name__}, where their codes "
                    "would be lost; pass one pandas Categorical, Series or DataFrame, or the codes"
                )
        return call.with_operands(operands)


ADAPTER = _ArrayLikes()


def _is_dask_frame(value: Any) -> bool:
    return type(value).__module__.startswith(("dask.dataframe", "dask_expr"))


def _has_categories(value: Any) -> bool:
    if library_of(value) == "pandas":
        dtypes = value.dtypes if value.ndim == 2 else [value.dtype]
    else:
        dtypes = [getattr(value, "dtype", None), getattr(value, "type", None)]  # Arrow's is `type`.
    return any(str(dtype).startswith(("category", "dictionary<")) for dtype in dtypes)
