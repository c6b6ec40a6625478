"""The public `verify`."""

import dataclasses
import enum
from collections.abc import Callable
from typing import Any

import numpy as np

from .._core.libraries import library_of
from ._cases import cases, dtype_names
from ._floats import read
from ._report import Report, joined


def verify(
    function: Callable[..., Any],
    kernel: Callable[..., Any],
    /,
    *,
    dtypes: Any = None,
    seed: int = 0,
    device: Any = None,
    gradients: bool = False,
    extra_ulps: float = 0,
    **options: Any,
) -> Report:
    """Run a kernel on the inputs that `cases` gives, and `check` each result.

    A kernel also fails if it raises, changes its inputs, or returns the wrong shape, or a dtype
    with fewer digits than its inputs'.

    Parameters
    ----------
    function : operator
        The one that the kernel should equal, such as `kl_div`.
    kernel : callable
        It is called as ``kernel(*case.args, **case.kwargs)``, with copies of the arrays.
    dtypes, seed, **options
        As in `cases`. The kernel gets the options too.
    device : str or torch.device, optional
        If given, the kernel gets PyTorch tensors there, in place of NumPy arrays.
    gradients : bool
        Whether to check also the gradient that autograd gives for the first argument. It needs a
        `device`.
    extra_ulps : float
        As in `check`.

    Returns
    -------
    Report
        That of the smallest case that fails, with a line of Python that runs it again. If none
        does, one for all the cases together.

    Examples
    --------
    >>> import numpy as np, ascend_ops as ao
    >>> def largest(inputs, mode):
    ...     return np.max(np.float32(inputs), axis=0)
    >>> ao.testing.verify(ao.eltwise, largest, mode="max").passed
    True
    >>> def ignoring_nan(inputs, mode):
    ...     return np.fmax.reduce(np.float32(inputs))
    >>> ao.testing.verify(ao.eltwise, ignoring_nan, mode="max").passed
    False
    """
    reports = []
    for position, case in enumerate(cases(function, dtypes=dtypes, seed=seed, **options)):
        report = case.verify(kernel, device=device, gradients=gradients, extra_ulps=extra_ulps)
        if not report.passed:
            made = {"dtypes": dtype_names(function, dtypes), "seed": seed, **options}
            run = {} if device is None else {"device": device, "gradients": gradients}
            run |= {"extra_ulps": extra_ulps} if extra_ulps else {}
            code = (
                f"case = ao.testing.cases(ao.{function.__name__}{_keywords(made)})[{position}]; "
                f"print(case.verify(kernel{_keywords(run)}))"
            )
            modules = ["ascend_ops as ao", *(m for m in ("numpy", "torch") if f"{m}." in code)]
            text = f"{report}\nthe case: {case}. To run it again:\n"
            text += f"import {', '.join(modules)}; {code}"
            return dataclasses.replace(report, _text=text)
        reports.append(report)
    whole = joined(reports, "")
    text = (
        f"{function.__name__} passes all {len(reports):,} cases"
        f"{', with gradients' if gradients else ''}: {whole.size:,} elements, "
        f"{whole.undecided:,} undecided, {whole.excused:,} excused, margin {whole.margin:.3g}"
    )
    if 2 * whole.undecided >= whole.size:
        text += "\n0 would have passed for most elements, so this shows little"
    return dataclasses.replace(whole, _text=text)


def _keywords(arguments: dict[str, Any]) -> str:
    return "".join(f", {name}={_source(value)}" for name, value in arguments.items())


def _source(value: Any) -> str:
    """Write a value so that Python reads it back, given `ao`, `numpy` and `torch`."""
    if isinstance(value, enum.Enum):
        return f"ao.{type(value).__name__}.{value.name}"
    if isinstance(value, list | tuple):
        items = ", ".join(map(_source, value))
        return f"[{items}]" if isinstance(value, list) else f"({items}{',' * (len(value) == 1)})"
    if isinstance(value, type | np.dtype):
        return f"numpy.dtype({np.dtype(value).name!r}){'.type' * isinstance(value, type)}"
    if hasattr(value, "shape"):
        array = read("an option", value)
        if library_of(value) == "torch":
            where = f"dtype={value.dtype}, device='{value.device}'"
            return f"torch.tensor({_source(array.tolist())}, {where})"
        scalar = "[()]" * isinstance(value, np.generic)
        return f"numpy.array({_source(array.tolist())}, {array.dtype.name!r}){scalar}"
    if isinstance(value, float) and not np.isfinite(value):
        return f"float('{value}')"
    return f"torch.{value!r}" if type(value).__name__ == "device" else repr(value)
