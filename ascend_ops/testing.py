"""Compare floating-point results with a reference in units in the last place (ULPs)."""

import sys
from typing import Any

import ml_dtypes
import numpy as np
from numpy.typing import ArrayLike, NDArray

__all__ = ["assert_within_ulp", "ulp_error"]

_FLOATS = (ml_dtypes.bfloat16, np.float16, np.float32, np.float64, np.longdouble)


def ulp_error(actual: ArrayLike, reference: ArrayLike) -> NDArray[np.float64]:
    """Measure each element's distance from a reference, in ULPs of `actual`'s dtype.

    Parameters
    ----------
    actual : array_like
        The values to judge: bfloat16, float16, float32, float64 or long double. Any
        argument may be a PyTorch CPU tensor, even one that requires gradients.
    reference : array_like
        The true values, of the same shape and of an equal or wider float dtype.

    Returns
    -------
    ndarray of float64
        ``|actual - reference|`` over the spacing of `actual`'s dtype at `reference`; a scalar
        for 0-d input. A correctly rounded value is at most 0.5 away. Matching NaNs and
        infinities give 0, mismatched ones ``inf``.

    Raises
    ------
    TypeError
        If an argument is masked or not of a float dtype, or `reference` is the narrower one.
    ValueError
        If the shapes differ.

    See Also
    --------
    assert_within_ulp : Fail if the distance is too great.

    Notes
    -----
    At a power of two the spacing is the gap above it; at zero and among the subnormals it is
    the smallest subnormal. An infinity also matches a finite reference that rounds to it.

    Examples
    --------
    >>> import numpy as np
    >>> from ascend_ops.testing import ulp_error
    >>> ulp_error(np.float16([1.0, 2048.0, np.nan, np.inf]), [1.0, 2051.0, np.nan, 5.0])
    array([0. , 1.5, 0. , inf])
    """
    return _ulps_beyond(*_comparable(actual, reference), atol=0.0)[()]


def assert_within_ulp(
    actual: ArrayLike, reference: ArrayLike, max_ulp: float, *, atol: ArrayLike = 0
) -> None:
    """Check that every element is within `max_ulp` ULPs plus `atol` of a reference.

    Parameters
    ----------
    actual, reference : array_like
        As in `ulp_error`.
    max_ulp : float
        The ULPs allowed, 0 or more. 0.5 asks for correct rounding, with ties either way.
    atol : float or array_like, optional
        A further absolute allowance that broadcasts to `actual`, for values that are small
        because they cancel. It never excuses a mismatched NaN or infinity, and is not read
        where `reference` is one.

    Raises
    ------
    AssertionError
        With the number of elements that fail, and the worst one's index and values.
    TypeError, ValueError
        As in `ulp_error`, or if a tolerance is not a real number of 0 or more.

    Examples
    --------
    >>> import numpy as np
    >>> from ascend_ops.testing import assert_within_ulp
    >>> assert_within_ulp(np.float16([1.0, 2048.0]), [1.0, 2051.0], 2)
    >>> assert_within_ulp(np.float16([1.0, 2048.0]), [1.0, 2051.0], 1)
    Traceback (most recent call last):
    AssertionError: 1 of 2 elements are further than 1 ULP of float16 from the reference
    worst at index (1,): actual 2048.0, reference 2051.0, 1.5 ULP apart
    """
    __tracebackhide__ = True  # pytest then points at the caller's line
    actual, reference = _comparable(actual, reference)
    limit = _tolerance("max_ulp", max_ulp, applies=np.True_)
    slack = _tolerance("atol", atol, applies=np.isfinite(reference))

    excess = _ulps_beyond(actual, reference, slack)
    failures = np.count_nonzero((excess > limit) | np.isinf(excess))
    if failures:
        worst = tuple(int(i) for i in np.unravel_index(np.argmax(excess), excess.shape))
        allowed = f"{limit:g} ULP of {actual.dtype.name}" + (" plus atol" if slack.any() else "")
        raise AssertionError(
            f"{failures} of {actual.size} elements are further than {allowed} from the reference\n"
            f"worst at index {worst}: actual {actual[worst].item()!s}, "
            f"reference {reference[worst]!s}, "
            f"{ulp_error(actual[worst], reference[worst]):.6g} ULP apart"
            + (f", atol {slack[worst]:.6g}" if slack.any() else "")
        )


def _read(name: str, value: ArrayLike) -> NDArray[Any]:
    torch = sys.modules.get("torch")
    if torch and isinstance(value, torch.Tensor):
        from ._adapters.torch_views import to_numpy

        return to_numpy(name, value)
    return np.asarray(value)


def _float_array(name: str, value: ArrayLike) -> NDArray[Any]:
    if isinstance(value, np.ma.MaskedArray):
        raise TypeError(f"{name} is a masked array; pass {name}.filled(nan) or {name}.compressed()")
    array = _read(name, value)
    if array.dtype.type not in _FLOATS:
        hint = "; if it holds bfloat16, use .view(bfloat16)" if array.dtype == "V2" else ""
        raise TypeError(
            f"{name} has dtype {array.dtype}; "
            f"expected bfloat16, float16, float32, float64 or long double{hint}"
        )
    return array


def _comparable(actual: ArrayLike, reference: ArrayLike) -> tuple[NDArray[Any], NDArray[Any]]:
    """Check the pair, and widen the reference to float64 or more."""
    actual, reference = _float_array("actual", actual), _float_array("reference", reference)
    if reference.dtype.type is not actual.dtype.type and reference.itemsize <= actual.itemsize:
        raise TypeError(
            f"reference has dtype {reference.dtype.name}; "
            f"expected actual's dtype, {actual.dtype.name}, or a wider one"
        )
    if reference.shape != actual.shape:
        raise ValueError(
            f"reference has shape {reference.shape}; expected actual's shape, {actual.shape}"
        )
    wide = np.longdouble if reference.dtype.type is np.longdouble else np.float64
    with np.errstate(invalid="ignore"):  # widening a signalling NaN
        return actual, reference.astype(wide, copy=False)


def _tolerance(name: str, value: ArrayLike, applies: NDArray[np.bool] | np.bool) -> NDArray[Any]:
    """Broadcast a tolerance to the mask `applies`, with 0 outside it."""
    array = _read(name, value)
    if array.dtype.kind not in "iu" and array.dtype.type not in _FLOATS:
        raise TypeError(f"{name} is {value!r}; expected a real number")
    try:
        array = np.where(applies, np.broadcast_to(array, applies.shape), np.float64(0))
    except ValueError:
        raise ValueError(
            f"{name} has shape {array.shape}; expected one that broadcasts to {applies.shape}"
        ) from None
    if not np.all(array >= 0):
        raise ValueError(f"{name} holds {array.min()}; expected 0 or more")
    return array


def _ulps_beyond(
    actual: NDArray[Any], reference: NDArray[Any], atol: NDArray[Any] | float
) -> NDArray[np.float64]:
    """Return what is left of the distance after `atol`, in ULPs."""
    info = ml_dtypes.finfo(actual.dtype.type)  # type: ignore[no-untyped-call]
    wide = reference.dtype.type
    with np.errstate(all="ignore"):
        actual = actual.astype(wide)
        largest = wide(info.max)
        _, exponent = np.frexp(np.clip(np.abs(reference), wide(info.smallest_normal), largest))
        ulp = np.ldexp(wide(1), exponent - 1 - info.nmant)

        # Large values are scaled down first, so that their difference cannot overflow.
        unit = np.maximum(ulp, 1)
        excess = (np.abs(actual / unit - reference / unit) - atol / unit) / (ulp / unit)
        excess = np.asarray(np.maximum(excess, 0), dtype=np.float64)

        special = ~(np.isfinite(actual) & np.isfinite(reference))
        actual, reference, ulp = actual[special], reference[special], ulp[special]
        rounded = np.where(np.abs(reference) - largest >= ulp / 2, reference * np.inf, reference)
        matching = (actual == rounded) | (np.isnan(actual) & np.isnan(reference))
        excess[special] = np.where(matching, 0, np.inf)
    return excess
