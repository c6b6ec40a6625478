"""The signatures and documentation of the normal distribution's functions. See `_operators.py`."""

from numpy.typing import ArrayLike

from ._core.builtin import Array, DType, builtin


@builtin
def ndtr(x: ArrayLike, /, *, dtype: DType = None, out: Array = None) -> Array:
    """The standard normal distribution function: the probability of a value below `x`.

    Parameters
    ----------
    x : array_like
        Any numbers. For an upper tail take ``ndtr(-x)``, which keeps its digits.
    dtype : dtype, optional
        The result's dtype; by default that of `x`, or float64 for integers.
    out : array, optional
        Receives the result and is returned. May overlap `x`.

    Returns
    -------
    array or scalar
        Correctly rounded in bfloat16 and float16; within 2 ULP in float32 and float64.

    Examples
    --------
    >>> import ascend_ops as ao
    >>> ao.ndtr([-1.96, 0.0, 1.96]).round(4)
    array([0.025, 0.5  , 0.975])
    """


@builtin
def log_ndtr(x: ArrayLike, /, *, dtype: DType = None, out: Array = None) -> Array:
    """The logarithm of `ndtr`, accurate in both tails.

    Parameters
    ----------
    x : array_like
        Any numbers, also those for which `ndtr` would round to 0 or 1.
    dtype : dtype, optional
        The result's dtype; by default that of `x`, or float64 for integers.
    out : array, optional
        Receives the result and is returned. May overlap `x`.

    Returns
    -------
    array or scalar
        Correctly rounded in bfloat16 and float16; within 3 ULP in float32 and float64.

    Examples
    --------
    >>> import ascend_ops as ao
    >>> print(ao.log_ndtr(-100.0).round(4))
    -5005.5242
    >>> print(f"{ao.log_ndtr(10.0):.4g}")
    -7.62e-24
    """


@builtin
def ndtri(p: ArrayLike, /, *, dtype: DType = None, out: Array = None) -> Array:
    """The inverse of the standard normal distribution function (CANN's Ndtri).

    Parameters
    ----------
    p : array_like
        Probabilities. 0 gives ``-inf``, 1 gives ``+inf``, and anything outside [0, 1] NaN.
    dtype : dtype, optional
        The result's dtype; by default that of `p`, or float64 for integers.
    out : array, optional
        Receives the result and is returned. May overlap `p`.

    Returns
    -------
    array or scalar
        Correctly rounded in bfloat16 and float16; within 1 ULP in float32 and float64.

    Examples
    --------
    >>> import ascend_ops as ao
    >>> ao.ndtri([0.0, 0.025, 0.5, 0.975]).round(4)
    array([ -inf, -1.96,  0.  ,  1.96])
    """


@builtin
def ndtri_exp(log_p: ArrayLike, /, *, dtype: DType = None, out: Array = None) -> Array:
    """The inverse of `log_ndtr`: ``ndtri(exp(log_p))``, for probabilities of any size.

    Parameters
    ----------
    log_p : array_like
        Natural logarithms of probabilities. 0 gives ``+inf``, and anything above it NaN.
    dtype : dtype, optional
        The result's dtype; by default that of `log_p`, or float64 for integers.
    out : array, optional
        Receives the result and is returned. May overlap `log_p`.

    Returns
    -------
    array or scalar
        Correctly rounded in bfloat16 and float16; within 3 ULP in float32 and float64.

    Examples
    --------
    >>> import ascend_ops as ao
    >>> ao.ndtri_exp([-5005.5242, -1.0, -1e-30]).round(4)
    array([-100.    ,   -0.3375,   11.464 ])
    """
