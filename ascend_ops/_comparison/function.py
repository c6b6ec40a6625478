"""The public `compare_logits`."""

from typing import Any, SupportsIndex

import numpy as np
from numpy.typing import ArrayLike

from .._adapters.compiler import between_graphs
from . import rows
from .comparison import LogitsComparison


@between_graphs("return the logits from the traced function, and pass them to it outside")
def compare_logits(
    logits: ArrayLike,
    target_logits: ArrayLike,
    labels: ArrayLike | None = None,
    *,
    ignore_index: SupportsIndex | None = -100,
    axis: int = -1,
    where: ArrayLike | None = None,
) -> LogitsComparison:
    """Compare a model with its reference row by row.

    Dask arrays are computed at once, block by block. Nothing is recorded for autograd.

    Parameters
    ----------
    logits : array_like
        The logits of the model under test, such as a quantised copy or a student. Rows that differ
        only in the last axis other than the classes are one sequence.
    target_logits : array_like
        The reference's logits. Broadcasts against `logits`.
    labels : array_like of int, optional
        The class that each row should predict; labels are not shifted by one position. With them
        the comparison also has perplexities.
    ignore_index, axis, where
        As in `cross_entropy_with_logits`. Rows that do not count are left out of the result.

    Returns
    -------
    LogitsComparison

    Examples
    --------
    >>> import numpy as np, ascend_ops as ao
    >>> reference = np.array([[2.0, 1.0, 0.0], [0.0, 1.0, 1.2]])
    >>> comparison = ao.compare_logits(reference.round(), reference, labels=[0, 2])
    >>> comparison.kl.round(4), comparison.same_top
    (array([0.   , 0.005]), array([ True, False]))
    >>> round(comparison.summary()["perplexity_ratio"]["mean"], 3)
    1.057
    """
    from . import pitfalls

    pair = _detached(logits), _detached(target_logits)
    found = measure(*pair, labels, ignore_index, axis, where)
    return pitfalls.look_in_arguments(found, *pair, labels, ignore_index, axis)


def measure(
    logits: ArrayLike,
    target_logits: ArrayLike,
    labels: ArrayLike | None = None,
    ignore_index: SupportsIndex | None = -100,
    axis: int = -1,
    where: ArrayLike | None = None,
) -> LogitsComparison:
    """Compare the rows, without looking for pitfalls."""
    table = np.asarray(
        rows.compare_logits(logits, target_logits, labels, ignore_index, axis, where)
    )
    kl, reverse_kl, counts, same_top, *nlls = table
    chosen = counts != 0
    return LogitsComparison(
        kl[chosen],
        reverse_kl[chosen],
        same_top[chosen] != 0,
        *(nll[chosen] for nll in nlls),
        _shapes=(table.shape[1:],),
        _indices=np.flatnonzero(chosen),
    )


def _detached(logits: Any) -> Any:
    return logits.detach() if hasattr(type(logits), "detach") else logits
