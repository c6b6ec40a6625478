"""Compare floating-point results with a reference in units in the last place (ULPs)."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._core.pieces import Index, pieces, positions_in
from ._floats import FLOATS, Array, read, require_floats, ulps_beyond


def ulp_error(actual: ArrayLike, reference: ArrayLike) -> NDArray[np.float64]:
    """Measure each element's distance from a reference, in ULPs of `actual`'s dtype.

    Parameters
    ----------
    actual : array_like
        The values to judge: float8, bfloat16, float16, float32, float64 or long double. Any
        argument may be a tensor or a JAX array, on any device.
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
    the smallest subnormal. An infinity also matches a finite reference that rounds to it, as
    does a NaN in float8_e4m3fn, which has no infinity.

    Examples
    --------
    >>> import numpy as np
    >>> from ascend_ops.testing import ulp_error
    >>> ulp_error(np.float16([1.0, 2048.0, np.nan, np.inf]), [1.0, 2051.0, np.nan, 5.0])
    array([0. , 1.5, 0. , inf])
    """
    actual, reference = _comparable(actual, reference)
    errors = np.empty(actual.shape)
    for index, values, true_values in _widened_pieces(actual, reference):
        with np.errstate(all="ignore"):
            np.atleast_1d(errors)[index] = ulps_beyond(values, true_values, actual.dtype.type)
    return errors[()]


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
    limit = _checked_tolerance("max_ulp", _tolerance("max_ulp", max_ulp, ()))
    slacks = np.atleast_1d(_tolerance("atol", atol, actual.shape))
    failures, worst_excess, worst_position, has_slack = 0, -1.0, 0, False
    for index, values, true_values in _widened_pieces(actual, reference):
        slack = _checked_tolerance("atol", np.where(np.isfinite(true_values), slacks[index], 0))
        has_slack = has_slack or bool(slack.any())
        with np.errstate(all="ignore"):
            excess = ulps_beyond(values, true_values, actual.dtype.type, slack)
        failures += int(np.count_nonzero((excess > limit) | np.isinf(excess)))
        if excess.max() > worst_excess:
            worst_excess, worst_slack = excess.max(), slack.flat[excess.argmax()]
            worst_position = int(positions_in(slacks.shape, index, np.asarray(excess.argmax())))

    if failures:
        worst = tuple(int(i) for i in np.unravel_index(worst_position, actual.shape))
        allowed = f"{limit:g} ULP of {actual.dtype.name}" + (" plus atol" if has_slack else "")
        raise AssertionError(
            f"{failures} of {actual.size} elements are further than {allowed} from the reference\n"
            f"worst at index {worst}: actual {actual[worst].item()!s}, "
            f"reference {reference[worst].item()!s}, "
            f"{ulp_error(actual[worst], reference[worst]):.6g} ULP apart"
            + (f", atol {worst_slack:.6g}" if has_slack else "")
        )


def _comparable(actual: ArrayLike, reference: ArrayLike) -> tuple[Array, Array]:
    actual = require_floats("actual", read("actual", actual))
    reference = require_floats("reference", read("reference", reference))
    # On Windows and Apple silicon, long double is a second name for float64.
    is_same = reference.dtype.name == actual.dtype.name
    if not is_same and reference.itemsize <= actual.itemsize:
        raise TypeError(
            f"reference has dtype {reference.dtype.name}; "
            f"expected actual's dtype, {actual.dtype.name}, or a wider one"
        )
    if reference.shape != actual.shape:
        raise ValueError(
            f"reference has shape {reference.shape}; expected actual's shape, {actual.shape}"
        )
    return actual, reference


def _widened_pieces(actual: Array, reference: Array) -> Iterator[tuple[Index, Array, Array]]:
    wide = np.longdouble if reference.dtype.type is np.longdouble else np.float64
    actual, reference = np.atleast_1d(actual, reference)
    for index in pieces(actual.shape):
        with np.errstate(invalid="ignore"):  # widening a signalling NaN
            pair = actual[index].astype(wide), reference[index].astype(wide)
        yield index, *pair


def _tolerance(name: str, value: ArrayLike, shape: tuple[int, ...]) -> Array:
    array = read(name, value)
    if array.dtype.kind not in "iu" and array.dtype.type not in FLOATS:
        raise TypeError(f"{name} is {value!r}; expected a real number")
    try:
        return np.broadcast_to(array, shape)
    except ValueError:
        raise ValueError(
            f"{name} has shape {array.shape}; expected one that broadcasts to {shape}"
        ) from None


def _checked_tolerance(name: str, array: Array) -> Array:
    array = array if array.dtype == np.longdouble else array.astype(np.float64)
    if not np.all(array >= 0):
        raise ValueError(f"{name} holds {array.min()}; expected 0 or more")
    return array
