"""Tells which library an object is from, without importing any."""

import array
import functools
from collections.abc import Iterable, Mapping

import numpy as np

# What the extension reads without help, masked arrays aside.
_NATIVE_TYPES = (np.ndarray, np.generic, int, float, complex, str, bytes, type(None))

# By name, so that recognising a library's objects does not import it.
_ADAPTED_CLASSES = {
    "numpy": {"MaskedArray"},
    "xarray": {"DataArray", "Dataset", "Variable"},
    "pandas": {"DataFrame", "ExtensionArray", "Index", "Series"},
    "polars": {"DataFrame", "Expr", "Series"},
    "dask": {"Array"},
    "torch": {"Tensor", "dtype", "SymInt", "SymFloat"},
    "jax": {"ArrayImpl", "Tracer"},
}
# Those whose arrays may have labels, or hold arrays that do.
LABELLED = frozenset({"xarray", "pandas", "polars", "other"})


def library_of(value: object) -> str | None:
    """Name the adapter that `value` needs: a library, "other", or None if it needs none."""
    kind: type = type(value)
    return _library_of_type(kind)


def libraries_of(values: Iterable[object]) -> frozenset[str | None]:
    return frozenset(map(_library_of_type, map(type, values)))


@functools.lru_cache
def _library_of_type(kind: type) -> str | None:
    for base in kind.__mro__:
        library = base.__module__.partition(".")[0].replace("jaxlib", "jax")
        if base.__name__ in _ADAPTED_CLASSES.get(library, ()):
            return library
    return None if issubclass(kind, _NATIVE_TYPES) else "other"


def is_container(value: object) -> bool:
    """Tell whether `value` is like a list (a deque, a ParameterList) rather than like an array."""
    return isinstance(value, list | tuple) or (
        library_of(value) == "other"
        and hasattr(value, "__len__")
        and hasattr(value, "__getitem__")
        and not hasattr(value, "__array__")
        and not hasattr(value, "__array_interface__")
        and not isinstance(value, bytearray | memoryview | array.array | Mapping)
    )
