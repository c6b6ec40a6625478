"""Tells which library an object is from, without importing any."""

import array
import functools
from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np

# What the extension reads without help, masked arrays aside.
_NATIVE_TYPES = (np.ndarray, np.generic, int, float, complex, str, bytes, type(None))


class Library(NamedTuple):
    adapter: str  # its module in `_adapters/`
    classes: set[str]  # by name, so that recognising its objects does not import it
    has_labels: bool = False  # its arrays, or arrays inside them, may have axis labels


# By the name of the top module. A call that mixes libraries goes to the first that is listed here.
ARRAY_LIKE = "any other"
LIBRARIES = {
    "jax": Library("jax", {"ArrayImpl", "Tracer"}),
    ARRAY_LIKE: Library("array_likes", set(), has_labels=True),
    "polars": Library("polars_objects", {"DataFrame", "Expr", "Series"}, has_labels=True),
    "numpy": Library("masked_arrays", {"MaskedArray"}),
    "xarray": Library("xarray_objects", {"DataArray", "Dataset", "Variable"}, has_labels=True),
    "pandas": Library(
        "pandas_objects", {"DataFrame", "ExtensionArray", "Index", "Series"}, has_labels=True
    ),
    "dask": Library("dask.graph", {"Array"}, has_labels=True),
    "torch": Library("pytorch", {"Tensor", "dtype", "SymInt", "SymFloat"}),
}
LABELLED = frozenset(name for name, library in LIBRARIES.items() if library.has_labels)


def library_of(value: object) -> str | None:
    """Name the adapter that `value` needs: its key in `LIBRARIES`, or None if it needs none."""
    kind: type = type(value)
    return _library_of_type(kind)


def libraries_of(values: Iterable[object]) -> frozenset[str | None]:
    return frozenset(map(_library_of_type, map(type, values)))


@functools.lru_cache
def _library_of_type(kind: type) -> str | None:
    for base in kind.__mro__:
        library = base.__module__.partition(".")[0].replace("jaxlib", "jax")
        if library in LIBRARIES and base.__name__ in LIBRARIES[library].classes:
            return library
    return None if issubclass(kind, _NATIVE_TYPES) else ARRAY_LIKE


def is_container(value: object) -> bool:
    """Tell whether `value` is like a list (a deque, a ParameterList) rather than like an array."""
    return isinstance(value, list | tuple) or (
        library_of(value) == ARRAY_LIKE
        and hasattr(value, "__len__")
        and hasattr(value, "__getitem__")
        and not hasattr(value, "__array__")
        and not hasattr(value, "__array_interface__")
        and not isinstance(value, bytearray | memoryview | array.array | Mapping)
    )
