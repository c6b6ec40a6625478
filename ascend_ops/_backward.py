"""Gradients with no framework."""

from collections.abc import Callable, Sequence
from typing import Any

from numpy.typing import ArrayLike

from ._adapters.compiler import between_graphs


@between_graphs("call it outside, or differentiate the operator with torch.func.grad")
def backward(
    function: Callable[..., Any],
    upstream: ArrayLike,
    /,
    *args: Any,
    wrt: str | Sequence[str] | None = None,
    **kwargs: Any,
) -> dict[str, Any]:
    """The gradients of ``sum(upstream * function(*args, **kwargs))``.

    For `kl_div`, ``"x"`` is CANN's KlDivBackward and ``"target"`` its KlDivTargetBackward.

    Parameters
    ----------
    function : operator
        Such as `kl_div`.
    upstream : array_like
        The gradient of the result, to whose shape it broadcasts. Where it is 0 the gradients are
        0, whatever the inputs hold.
    *args, **kwargs
        The operator's arguments, without `out`.
    wrt : str or sequence of str, optional
        The arguments whose gradients are wanted; by default all the data that holds floats.

    Returns
    -------
    dict
        From each name to its gradient, which has that argument's shape and, for a float argument,
        its dtype. A list of inputs or of coefficients gives a list.

    Examples
    --------
    >>> import numpy as np, ascend_ops as ao
    >>> x, target = np.log([0.25, 0.75]), np.array([0.5, 0.5])
    >>> ao.backward(ao.kl_div, 1.0, x, target, "sum", wrt="x")
    {'x': array([-0.5, -0.5])}
    """
    from ._adapters.gradients import differentiate

    return differentiate(function, upstream, args, kwargs, wrt)
