"""The operators' signatures and documentation.

`builtin` replaces each definition with the C operator of the same name, from csrc/ops/. The
operator passes a call to `_adapters` only if it has another library's arrays, so NumPy calls pay
nothing for the adapters.
"""

from collections.abc import Sequence
from typing import Literal, SupportsIndex

from numpy.typing import ArrayLike

from ._core.builtin import Array, DType, builtin
from ._core.enums import EltwiseMode, Reduction


@builtin
def kl_div(
    x: ArrayLike,
    target: ArrayLike,
    reduction: Literal["none", "mean", "sum", "batchmean"] | Reduction | int = "mean",
    log_target: bool = False,
    *,
    axis: int | tuple[int, ...] | None = None,
    keepdims: bool = False,
    where: ArrayLike | None = None,
    dtype: DType = None,
    out: Array = None,
) -> Array:
    """Kullback-Leibler divergence of log-probabilities `x` from `target` (CANN's KLDivV2).

    Each term is ``t * (log(t) - x)`` for ``t = target``, or ``exp(t) * (t - x)`` with
    `log_target`. A target of probability zero gives 0, and a negative one NaN.

    Parameters
    ----------
    x : array_like
        The model's (student's) log-probabilities.
    target : array_like
        The reference (teacher's) probabilities. Broadcasts against `x`.
    reduction : {"mean", "none", "sum", "batchmean"}, int or Reduction
        "mean" divides the sum by the number of terms, and "batchmean" by the first dimension,
        which gives the mean KL per row.
    log_target : bool
        Whether `target` holds log-probabilities.
    axis : int or tuple of int, optional
        The axes that "sum" or "mean" runs over; all by default.
    keepdims : bool
        Whether those axes stay, with length 1.
    where : array_like of bool, or of 0 and 1, optional
        Terms where this is zero count as 0, and "mean" leaves them out. Broadcasts to the terms.
    dtype : dtype, optional
        The result's dtype; by default the inputs' promoted one.
    out : array, optional
        Receives the result and is returned. May overlap the inputs.

    Returns
    -------
    array or scalar
        A term is within ``6u * (p + |term|)`` of exact, and summing adds at most
        ``8u * sum|term|``, for target probability ``p`` and ``u`` 2**-24 (2**-53 in float64).

    See Also
    --------
    kl_div_with_logits : Per-row KL straight from logits, accurate even when it is tiny.

    Examples
    --------
    >>> import numpy as np, ascend_ops as ao
    >>> x = np.log([[0.25, 0.75], [0.9, 0.1]])
    >>> target = np.array([[0.5, 0.5], [1.0, 0.0]])
    >>> ao.kl_div(x, target, "sum", axis=-1).round(4)
    array([0.1438, 0.1054])
    >>> print(ao.kl_div(x, target, "batchmean").round(4))
    0.1246
    """


@builtin
def eltwise(
    inputs: Sequence[ArrayLike] | ArrayLike,
    mode: Literal["product", "sum", "max"] | EltwiseMode | int = "sum",
    coeff: ArrayLike | None = None,
    *,
    broadcast: bool = False,
    dtype: DType = None,
    out: Array = None,
) -> Array:
    """The elementwise product, weighted sum or maximum of arrays, in one pass (CANN's Eltwise).

    Parameters
    ----------
    inputs : sequence of array_like, or array
        1 to 32 arrays of one shape, or one array whose first axis lists them.
    mode : {"sum", "product", "max"}, int or EltwiseMode
        How they combine, from left to right. The maximum is NaN if any input is.
    coeff : sequence of float, optional
        For "sum", a weight for each input; all ones by default.
    broadcast : bool
        Whether the inputs may differ in shape, and broadcast as in NumPy.
    dtype : dtype, optional
        The result's dtype; by default the inputs' promoted one.
    out : array, optional
        Receives the result and is returned. May be, or overlap, an input.

    Returns
    -------
    array or scalar
        Half-precision inputs are combined in float32 and rounded once.

    Examples
    --------
    >>> import numpy as np, ascend_ops as ao
    >>> a, b = np.array([1.0, 4.0]), np.array([3.0, 2.0])
    >>> ao.eltwise([a, b], "sum", [0.75, 0.25])
    array([1.5, 3.5])
    >>> ao.eltwise([a, b], "max")
    array([3., 4.])
    """


@builtin
def one_hot(
    x: ArrayLike,
    depth: ArrayLike | None = None,
    on_value: ArrayLike | None = None,
    off_value: ArrayLike | None = None,
    axis: int = -1,
    *,
    out_of_range: Literal["off", "raise", "wrap"] = "off",
    ignore_index: SupportsIndex | None = None,
    dtype: DType = None,
    out: Array = None,
) -> Array:
    """Encode class indices along a new axis (CANN's OneHot).

    Parameters
    ----------
    x : array_like
        The indices: integers, bools, or floats that are whole. A pandas Categorical is its codes.
    depth : int, optional
        The number of classes; by default ``max(x) + 1``, or a Categorical's number of categories.
    on_value, off_value : scalar, optional
        The values at an index and elsewhere; 1 and 0 by default.
    axis : int
        Where the new axis goes in the result.
    out_of_range : {"off", "raise", "wrap"}
        For an index outside ``[0, depth)``: leave its row all off, raise ValueError, or count
        ``[-depth, -1]`` from the end and leave the rest off.
    ignore_index : int, optional
        An index that gives a row of zeros, whatever `off_value` is, and is never out of range.
    dtype : dtype, optional
        The result's dtype: bool, an integer or a float. By default that of the values given as
        NumPy types; else bool, int64 or float32 for Python bools, ints or floats; else float32.
    out : array, optional
        Receives the result and is returned.

    Returns
    -------
    array
        The shape of `x` with `depth` inserted at `axis`.

    Examples
    --------
    >>> import ascend_ops as ao
    >>> ao.one_hot([2, 0, -100], 3, 0.8, 0.1, ignore_index=-100)
    array([[0.1, 0.1, 0.8],
           [0.8, 0.1, 0.1],
           [0. , 0. , 0. ]], dtype=float32)
    """
