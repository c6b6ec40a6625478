"""The public `check`."""

from collections.abc import Callable
from typing import Any

from .._adapters.compiler import between_graphs
from ._report import Report
from ._trial import check_call


@between_graphs("return the result from the traced function, and check it outside")
def check(
    function: Callable[..., Any], actual: Any, /, *args: Any, extra_ulps: float = 0, **kwargs: Any
) -> Report:
    """Judge another implementation's result for ``function(*args, **kwargs)``.

    Each element is compared with the float64 result. Its allowance, the error that it may have,
    depends on the operator and the inputs. It covers a sound kernel: one that follows the usual
    formula in float32, sums in blocks or in eight or more running totals, and rounds once at the
    end to `actual`'s dtype. Integers must be equal. Tensors and JAX arrays may be on any device.

    Parameters
    ----------
    function : operator or `backward`
        Such as `kl_div`. With `backward`, `wrt` names one argument.
    actual : array_like
        The result to judge, in the dtype that the kernel wrote. It has the result's shape, but one
        number may have any shape. For the gradient of a list, it is a list.
    *args, **kwargs
        The arguments of `function`, without `out`. `actual`'s dtype counts as the result's.
    extra_ulps : float
        Widens the allowance by this many ULPs of `actual`'s dtype, for a kernel that stores a
        result and then scales it.

    Returns
    -------
    Report
        The verdict, CANN's verdicts, and what the failures share.

    Raises
    ------
    TypeError, ValueError
        As `function` would, or if `actual` has a dtype or a shape that its result cannot have.

    Examples
    --------
    >>> import numpy as np, ascend_ops as ao
    >>> a, b = np.linspace(0, 1, 2000, dtype=np.float16).reshape(2, -1)
    >>> ported = a + b
    >>> ao.testing.check(ao.eltwise, ported, [a, b]).passed
    True
    >>> ported[-8:] = 0
    >>> report = ao.testing.check(ao.eltwise, ported, [a, b])
    >>> report.failures, report.verdicts["mixed"]
    (8, False)
    """
    return check_call(function, actual, args, kwargs, extra_ulps)
