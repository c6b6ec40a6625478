"""The signatures and documentation of the functions of logits. See `_operators.py`."""

from typing import Literal, SupportsIndex, TypeAlias

from numpy.typing import ArrayLike

from ._core.builtin import Array, DType, builtin
from ._core.enums import Reduction

RowReduction: TypeAlias = Literal["none", "mean", "sum"] | Reduction | int


@builtin
def kl_div_with_logits(
    logits: ArrayLike,
    target_logits: ArrayLike,
    reduction: RowReduction = "mean",
    *,
    axis: int = -1,
    temperature: float = 1.0,
    where: ArrayLike | None = None,
    dtype: DType = None,
    out: Array = None,
) -> Array:
    """``KL(softmax(target_logits / T) || softmax(logits / T))`` for each row along `axis`.

    There is no ``T**2`` factor. A target logit of ``-inf`` masks its class. A row with NaN,
    ``+inf`` or no finite logit gives NaN.

    Parameters
    ----------
    logits : array_like
        The model's (student's) logits.
    target_logits : array_like
        The reference (teacher's) logits. Broadcasts against `logits`.
    reduction : {"mean", "none", "sum"}, int or Reduction
        The mean over rows, one value per row, or their sum.
    axis : int
        The axis of the classes.
    temperature : float
        ``T``; finite and above 0.
    where : array_like of bool, or of 0 and 1, optional
        Rows where this is zero give 0, and "mean" leaves them out. Broadcasts to the shape
        without `axis`.
    dtype : dtype, optional
        The result's dtype; by default the inputs' promoted one, but at least float32.
    out : array, optional
        Receives the result and is returned. May overlap the inputs.

    Returns
    -------
    array or scalar
        Never negative, and exactly 0 for equal rows. A row is within ``1e-5 * KL + 1e-12`` of
        exact in float32, and ``1e-12 * KL + 1e-28`` in float64.

    Examples
    --------
    >>> import numpy as np, ascend_ops as ao
    >>> student = np.array([[0.0, 1.0, 2.0], [0.0, 1.0, 2.0]])
    >>> teacher = np.array([[5.0, 6.0, 7.0], [0.0, 1.0, -np.inf]])
    >>> ao.kl_div_with_logits(student, teacher, "none").round(4)
    array([0.    , 1.0943])
    """


@builtin
def js_div_with_logits(
    logits: ArrayLike,
    target_logits: ArrayLike,
    reduction: RowReduction = "mean",
    *,
    beta: float = 0.5,
    axis: int = -1,
    temperature: float = 1.0,
    where: ArrayLike | None = None,
    dtype: DType = None,
    out: Array = None,
) -> Array:
    """The Jensen-Shannon divergence between two softmaxes, in nats, for each row along `axis`.

    It is ``beta KL(p||m) + (1 - beta) KL(q||m)`` with ``m = beta p + (1 - beta) q``, where `p` is
    the target's distribution and `q` the model's. SciPy's `jensenshannon` is its square root.

    Parameters
    ----------
    logits : array_like
        The model's (student's) logits.
    target_logits : array_like
        The reference (teacher's) logits. Broadcasts against `logits`.
    beta : float
        The target's share of the mixture, from 0 to 1. As in TRL, 0 means ``KL(p||q)`` and 1
        means ``KL(q||p)``, although the formula tends to 0 at both ends.
    reduction, axis, temperature, where, dtype, out
        As in `kl_div_with_logits`.

    Returns
    -------
    array or scalar
        Never negative, exactly 0 for equal rows, and finite if `beta` is neither 0 nor 1. The
        bound is that of `kl_div_with_logits`.

    Examples
    --------
    >>> import numpy as np, ascend_ops as ao
    >>> student = np.array([[0.0, 1.0], [0.0, -np.inf]])
    >>> teacher = np.array([[1.0, 0.0], [-np.inf, 0.0]])
    >>> ao.js_div_with_logits(student, teacher, "none").round(4)
    array([0.1109, 0.6931])
    """


@builtin
def sparse_kl_div_with_logits(
    logits: ArrayLike,
    target_indices: ArrayLike,
    target_log_probs: ArrayLike,
    reduction: RowReduction = "mean",
    *,
    tail: Literal["bucket", "zero", "renormalize"] = "bucket",
    axis: int = -1,
    temperature: float = 1.0,
    where: ArrayLike | None = None,
    dtype: DType = None,
    out: Array = None,
) -> Array:
    """The KL divergence of a model from a stored top-k teacher, for each row along `axis`.

    Parameters
    ----------
    logits : array_like
        The model's (student's) logits, of all the classes.
    target_indices : array_like of int
        The teacher's k classes: the shape of `logits`, with k along `axis`. No class may be out of
        range or repeated in its row, unless it is padding.
    target_log_probs : array_like
        Their log-probabilities, in the same shape. -9000 or less, as ``-inf`` is, marks padding.
    tail : {"bucket", "zero", "renormalize"}
        What becomes of the other classes. "bucket" joins them into one more class on both sides.
        "zero" gives them no mass in the teacher, whose k values go through a softmax.
        "renormalize" also leaves them out of the model's softmax.
    reduction, axis, temperature, where, dtype, out
        As in `kl_div_with_logits`.

    Returns
    -------
    array or scalar
        Never negative. A row is within ``1e-5 * KL + 1e-8`` of exact in float32, and
        ``1e-12 * KL + 1e-14`` in float64. With "bucket", a row whose target probabilities add up
        to more than 1.05 gives NaN.

    Examples
    --------
    >>> import numpy as np, ascend_ops as ao
    >>> student = np.log([0.5, 0.2, 0.2, 0.1])
    >>> indices, log_probs = [0, 2], np.log([0.6, 0.3])
    >>> for tail in "bucket", "zero", "renormalize":
    ...     loss = ao.sparse_kl_div_with_logits(student, indices, log_probs, tail=tail)
    ...     print(tail, loss.round(4))
    bucket 0.1212
    zero 0.3621
    renormalize 0.0054
    """


@builtin
def cross_entropy_with_logits(
    logits: ArrayLike,
    labels: ArrayLike,
    reduction: RowReduction = "mean",
    *,
    label_smoothing: float = 0.0,
    ignore_index: SupportsIndex | None = -100,
    axis: int = -1,
    temperature: float = 1.0,
    where: ArrayLike | None = None,
    dtype: DType = None,
    out: Array = None,
) -> Array:
    """``-log softmax(logits / T)[label]`` for each row along `axis`.

    Parameters
    ----------
    logits : array_like
        The model's logits. The classes are the last axis by default, not the second as in PyTorch.
    labels : array_like of int, or floats that are whole
        The class of each row, in the shape of `logits` without `axis`.
    label_smoothing : float
        The share of the target, from 0 to 1, that is spread evenly over all the classes.
    ignore_index : int or None
        A row with this label is left out, as if `where` were zero there. Any other label that is
        out of range raises ValueError, unless `where` leaves its row out.
    reduction, axis, temperature, where, dtype, out
        As in `kl_div_with_logits`.

    Returns
    -------
    array or scalar
        Never negative. The bound is that of `kl_div_with_logits`, so a tiny loss keeps its digits.

    Examples
    --------
    >>> import numpy as np, ascend_ops as ao
    >>> logits = np.log([[0.5, 0.25, 0.25], [0.1, 0.1, 0.8], [0.3, 0.3, 0.4]])
    >>> ao.cross_entropy_with_logits(logits, [0, 2, -100], "none").round(4)
    array([0.6931, 0.2231, 0.    ])
    """


@builtin
def entropy_with_logits(
    logits: ArrayLike,
    reduction: RowReduction = "mean",
    *,
    axis: int = -1,
    temperature: float = 1.0,
    where: ArrayLike | None = None,
    dtype: DType = None,
    out: Array = None,
) -> Array:
    """The entropy of ``softmax(logits / T)``, in nats, for each row along `axis`.

    Parameters
    ----------
    logits : array_like
        The model's logits. ``-inf`` masks a class.
    reduction, axis, temperature, where, dtype, out
        As in `kl_div_with_logits`.

    Returns
    -------
    array or scalar
        Never negative. The bound is that of `kl_div_with_logits`.

    Examples
    --------
    >>> import numpy as np, ascend_ops as ao
    >>> ao.entropy_with_logits([[0.0, 0.0], [3.0, -np.inf]], "none").round(4)
    array([0.6931, 0.    ])
    """
