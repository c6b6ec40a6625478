"""The public `cases`."""

import numbers
from collections.abc import Callable
from typing import Any

import numpy as np

from .._adapters.dispatch import on_numpy
from .._adapters.gradients import bind
from .._core.description import Kind, Operator, Role, describe
from . import _inputs as elementwise
from . import _logits_inputs as losses
from ._case import Case
from ._inputs import Drafts, Setting

_DRAFTS: dict[str, Drafts] = {
    "kl_div": losses.kl_div,
    "kl_div_with_logits": losses.kl_div_with_logits,
    "js_div_with_logits": losses.js_div,
    "sparse_kl_div_with_logits": losses.sparse_kl_div,
    "cross_entropy_with_logits": losses.cross_entropy,
    "entropy_with_logits": losses.entropy,
    "ndtr": elementwise.ndtr,
    "log_ndtr": elementwise.ndtr,
    "ndtri": elementwise.ndtri,
    "ndtri_exp": elementwise.ndtri_exp,
    "eltwise": elementwise.eltwise,
    "one_hot": elementwise.one_hot,
}
_FLOATS = ("float32", "float16", "bfloat16", "float64")
_INDICES = ("int64", "int32")


def cases(
    function: Callable[..., Any], /, *, dtypes: Any = None, seed: int = 0, **options: Any
) -> list[Case]:
    """Make inputs that tell a right kernel for `function` from a wrong one, smallest first.

    They have sizes on both sides of the usual blocks, both tails, special values, and rows that are
    flat, peaked, masked, ignored, and near or far from their teacher. Inputs on which sound kernels
    disagree, such as subnormals, are left out.

    Parameters
    ----------
    function : operator
        Such as `kl_div`.
    dtypes : sequence of dtypes, optional
        Those of the inputs; by default float32, float16 and bfloat16. Labels are int64. `one_hot`
        has no float input, and gets int64 and int32 indices unless only one of those is named.
    seed : int
        The same seed gives the same cases, within a release of NumPy and of this package.
    **options
        Arguments of `function` that have a default, except `where` and `out`. The values suit them.

    Returns
    -------
    list
        Each case has `args`, the NumPy arrays for the arguments with no default (and `one_hot`'s
        `depth`), and `kwargs`, which are `options`. It prints as a short name.

    Examples
    --------
    >>> import ascend_ops as ao
    >>> case = ao.testing.cases(ao.cross_entropy_with_logits, reduction="none")[0]
    >>> case, case.kwargs
    (ordinary rows, float32[1, 10], {'reduction': 'none'})
    """
    name = getattr(function, "__name__", None)
    if name not in _DRAFTS or getattr(function, "__module__", "").split(".")[0] != "ascend_ops":
        raise TypeError(f"function is {function!r}; expected one of ours: {', '.join(_DRAFTS)}")
    if isinstance(seed, bool) or not isinstance(seed, numbers.Integral):
        raise TypeError(f"seed is {seed!r}; expected an integer")
    if seed < 0:
        raise ValueError(f"seed is {seed}; expected 0 or more")
    operator = describe(function)
    settled = _with_defaults(operator, options)
    found = []
    for dtype in dtype_names(function, dtypes):
        setting = Setting(np.random.default_rng(seed), np.dtype(dtype).type, settled)
        with np.errstate(all="ignore"):
            for about, args, has_gradient in _DRAFTS[name](setting):
                args = tuple(map(setting.stored, args))
                found.append(Case(args, dict(options), function, about, has_gradient))
    return sorted(found, key=_size)


def dtype_names(function: Callable[..., Any], dtypes: Any) -> list[str]:
    takes_indices = describe(function).kind is Kind.ENCODING
    allowed = _FLOATS + _INDICES * takes_indices
    listed = dtypes if isinstance(dtypes, list | tuple) else [dtypes]
    names = [*_FLOATS[:3]] if dtypes is None else [*dict.fromkeys(map(_name_of, listed))]
    if not names or not set(names) <= set(allowed):
        raise ValueError(f"dtypes is {dtypes!r}; expected one or more of {', '.join(allowed)}")
    if takes_indices:
        return [name for name in names if name in _INDICES] or [*_INDICES]
    return names


def _name_of(dtype: Any) -> str:
    try:
        return "None" if dtype is None else str(np.dtype(dtype).name)
    except TypeError:
        return str(dtype).removeprefix("torch.")


def _with_defaults(operator: Operator, options: dict[str, Any]) -> dict[str, Any]:
    """Return every argument by name, after the operator has checked the options."""
    if options.get("where") is not None:
        raise TypeError("where cannot be an option, as the cases differ in shape; use check for it")
    data, classes = np.zeros((2, 2)), np.zeros((2, 2), np.int64)
    weights = options.get("coeff")
    stand_ins = {
        Role.DATA: data,
        Role.DATA_LIST: [data] * (len(weights) if np.ndim(weights) and len(weights) else 2),  # type: ignore[arg-type]
        Role.INDICES: classes,
        Role.ENTRY_CLASSES: classes,
        Role.ENTRY_DATA: data,
        Role.LABELS: classes[0],
    }
    args = tuple(stand_ins[role] for role in operator.roles.values() if role in stand_ins)
    call = on_numpy(bind("cases", operator.function, args, options))
    call.plan()
    return call.arguments()


def _size(case: Case) -> int:
    first, *others = case.args
    depth = int(others[0]) if others and others[0].ndim == 0 else 1
    return sum(item.size for item in first) if isinstance(first, list) else int(first.size) * depth
