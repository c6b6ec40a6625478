"""Reading arrays of floats, and their spacing, widening and rounding."""

import sys
from typing import Any, NamedTuple

import ml_dtypes
import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._adapters.dispatch import to_numpy
from .._core.builtin import internal
from .._core.call import cast
from .._core.libraries import libraries_of, library_of

Array = NDArray[Any]

FLOAT8 = (ml_dtypes.float8_e4m3fn, ml_dtypes.float8_e5m2)
FLOATS = (*FLOAT8, ml_dtypes.bfloat16, np.float16, np.float32, np.float64, np.longdouble)
_EXPONENT_BITS = np.uint64(0x7FF << 52)


class Format(NamedTuple):
    """The limits of a float dtype, in float64 or long double."""

    epsilon: Any
    smallest_normal: Any
    largest: Any


def format_of(dtype: type) -> Format:
    info = ml_dtypes.finfo(dtype)  # type: ignore[no-untyped-call]
    wide = np.longdouble if dtype is np.longdouble else np.float64
    return Format(wide(info.eps), wide(info.smallest_normal), wide(info.max))


def smallest_normal(precision: type) -> float:
    """Below this, a kernel may flush a value to zero."""
    return 2.0**-1022 if precision is np.float64 else 2.0**-126


def unit_roundoff(precision: type) -> float:
    """Return u, the most that one rounding changes a value, relative to it. A ULP is up to 2u."""
    # In float64 the reference errs as much as the kernel, so the roundoff is doubled.
    return 2.0**-52 if precision is np.float64 else 2.0**-24


def on_host(value: Any) -> Any:
    """Copy a tensor or a JAX array, or a list of them, from its device."""
    if isinstance(value, list | tuple) and not libraries_of(value).isdisjoint({"torch", "jax"}):
        return [on_host(item) for item in value]
    library = library_of(value)
    if library == "torch" and not getattr(value, "is_meta", True):  # A meta tensor has no data.
        return value.detach().cpu()
    if library == "jax" and not isinstance(value, sys.modules["jax"].core.Tracer):
        return np.asarray(value)
    return value


def read(name: str, value: ArrayLike) -> Array:
    if isinstance(value, np.ma.MaskedArray):
        raise TypeError(f"{name} is a masked array; pass {name}.filled(nan) or {name}.compressed()")
    value = on_host(value)
    return np.asarray(to_numpy(name, value) if library_of(value) == "torch" else value)


def take(array: Array, chosen: Array) -> Array:
    """Return the elements at some flat positions, without copying the others."""
    return (array.reshape(-1) if array.flags.c_contiguous else array.flat)[chosen]


def require_floats(name: str, array: Array, allowed: tuple[type, ...] = FLOATS) -> Array:
    if array.dtype.type not in allowed:
        names = ", ".join(np.dtype(dtype).name for dtype in allowed)
        hint = "; if it holds bfloat16, use .view(bfloat16)" if array.dtype == "V2" else ""
        raise TypeError(f"{name} has dtype {array.dtype}; expected one of {names}{hint}")
    return array


def widened(array: Array) -> Array:
    return cast(array, np.float64)


def rounded(array: Array, dtype: type) -> Array:
    return array.astype(dtype) if dtype in FLOAT8 else cast(array, dtype)


def spacing(values: Array, dtype: type) -> Array:
    """Return the ULP of `dtype` at each of `values`: float64 or long double, and not 0-d."""
    limits = format_of(dtype)
    if values.dtype == np.float64 and dtype is not np.longdouble:
        powers = (values.view(np.uint64) & _EXPONENT_BITS).view(np.float64)
    else:
        magnitudes = np.clip(np.abs(values), limits.smallest_normal, limits.largest)
        powers = np.ldexp(np.longdouble(0.5), np.frexp(magnitudes)[1])
    highest = np.ldexp(type(limits.largest)(0.5), np.frexp(limits.largest)[1])
    powers.clip(limits.smallest_normal, highest, out=powers)
    powers *= limits.epsilon
    return powers


def overflowed(values: Array, dtype: type) -> Array:
    """Replace the values that are too large for `dtype` with what they round to."""
    beyond = np.abs(values) - format_of(dtype).largest
    half_ulp = spacing(values, dtype) / 2
    # This dtype overflows to NaN, and a tie rounds down to its largest value, which is even.
    if dtype is ml_dtypes.float8_e4m3fn:
        return np.where(beyond > half_ulp, np.nan, values)
    return np.where(beyond >= half_ulp, values * np.inf, values)


def are_same(a: Array, b: Array) -> Array:
    return np.asarray((a == b) | (np.isnan(a) & np.isnan(b)))


def ulps_beyond(actual: Array, reference: Array, dtype: type, atol: Array | float = 0.0) -> Array:
    """Return by how many ULPs of `dtype` the distance exceeds `atol`. Both arrays are widened."""
    ulp = spacing(reference, dtype)
    # Large values are scaled down first, so that their difference cannot overflow.
    unit = np.maximum(ulp, 1)
    excess = (np.abs(actual / unit - reference / unit) - atol / unit) / (ulp / unit)
    excess = np.asarray(np.maximum(excess, 0), dtype=np.float64)
    special = ~(np.isfinite(actual) & np.isfinite(reference))
    matching = are_same(actual[special], overflowed(reference[special], dtype))
    excess[special] = np.where(matching, 0, np.inf)
    return excess


@internal
def quick_ulps(
    actual: Array,
    exact: Array,
    epsilon: float,
    smallest_normal: float,
    largest: float,
    dtype: None = None,
    out: Array | None = None,
) -> Array:
    """Return distances in ULPs, in C order, with -1 for two NaNs or two equal infinities.

    A distance that is NaN or infinite is not reliable, and must be redone with `ulps_beyond`.
    """
    raise NotImplementedError
