"""Whatever has no adapter of its own: lists, buffers, ranges, anything with `__array__`."""

from typing import Any

import numpy as np

from .._ascend_ops import read_array
from .._description import Kind, Role
from .._screening import screen
from .call import Call
from .labels import check_alignment, labelled_items
from .libraries import is_container, library_of

_ALLOWED = {
    Role.DATA_LIST: "a sequence of arrays, or one array",
    Role.WEIGHTS: "a sequence of real numbers",
    Role.SIZE: "an integer",
    Role.REAL: "a real number",
}


def run(call: Call) -> Any:
    return unwrap(call).run()


def unwrap(call: Call) -> Call:
    values = call.operands_of("other")
    frames = {name: each.compute() for name, each in values.items() if _is_dask_frame(each)}
    if frames and call.operator.kind is not Kind.UNARY:
        return call.with_operands(frames)  # pandas' adapter reads their labels and categories.
    values |= frames
    arrays = {name: _to_native(call, name, each) for name, each in values.items()}
    if any(map(is_container, values.values())):
        check_alignment(call)
    for name in call.operator.named(Role.INDICES):
        _refuse_categories(name, values.get(name))
    return call.with_operands(arrays)


def _is_dask_frame(value: Any) -> bool:
    return type(value).__module__.startswith(("dask.dataframe", "dask_expr"))


def _refuse_categories(name: str, value: Any) -> None:
    """`np.asarray` gives a category's value, where `one_hot` is documented to read its code."""
    for item in labelled_items(value) if is_container(value) else [value]:
        if _has_categories(item):
            raise TypeError(
                f"{name} holds categories inside a {type(value).__name__}, where their codes would "
                "be lost; pass one pandas Categorical, Series or DataFrame, or pass the codes"
            )


def _has_categories(value: Any) -> bool:
    if _is_dask_frame(value) or library_of(value) == "pandas":
        dtypes = value.dtypes if value.ndim == 2 else [value.dtype]
    else:
        dtypes = [getattr(value, "dtype", None), getattr(value, "type", None)]  # Arrow's is `type`.
    return any(str(dtype).startswith(("category", "dictionary<")) for dtype in dtypes)


def _to_native(call: Call, name: str, value: Any) -> Any:
    if is_container(value):
        return read_array(value, name)
    screen(name, value)
    array = np.asanyarray(value)  # asarray would drop the mask if `__array__` gave one.
    if array.dtype == object and array.ndim == 0:
        role = call.operator.roles.get(name, Role.DATA)
        allowed = _ALLOWED.get(role, "an array or a number")
        raise TypeError(f"{name} must be {allowed}; got {type(value).__name__}")
    return array
