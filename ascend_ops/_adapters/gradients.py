"""Computes a call's gradients through the extension, for `backward`, `check` and PyTorch."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .. import _ascend_ops
from .._description import Role
from .._operators import eltwise
from . import first_adapter
from .call import Call, argument_of, locate
from .libraries import libraries_of
from .unwrapping import bind, on_numpy


@functools.lru_cache
def _request(operands: tuple[str, ...]) -> tuple[dict[str, int], list[tuple[str, int | None]]]:
    places = [*map(locate, operands)]
    wanted: dict[str, int] = {}
    for argument, position in places:
        wanted[argument] = wanted.get(argument, 0) | 1 << (position or 0)
    return wanted, places


def gradients(
    call: Call, upstream: Any, operands: tuple[str, ...], summary: Any = None
) -> list[Any]:
    """Return the gradients of `operands`. Any of them may be the `upstream` object itself.

    A gradient has its operand's dtype, or the working precision if the extension cannot write a
    gradient in that dtype.
    """
    wanted, places = _request(operands)
    found = _ascend_ops.gradients(call.operator.function, call.values(), upstream, wanted, summary)
    return [found[name] if position is None else found[name][position] for name, position in places]


def differentiate(
    function: Callable[..., Any],
    upstream: Any,
    args: tuple[Any, ...],
    kwargs: dict[str, Any],
    wrt: str | Sequence[str] | None,
) -> dict[str, Any]:
    """Do the work of `ascend_ops.backward`."""
    call = bind("backward", function, args, kwargs).with_operands({"upstream": upstream})
    given, libraries = call, libraries_of(call.operands.values())
    framework = first_adapter(libraries & {"torch"} or libraries & {"jax"})
    call = on_numpy(call)
    upstream = call.operands.pop("upstream")
    call.plan()  # Bad arguments get the operator's own errors.
    names = names_to_differentiate(call, wrt)
    operands = tuple(operand for name in names for operand in call.options[name] or [name])
    results = {}
    for operand, gradient in zip(operands, gradients(call, upstream, operands), strict=True):
        # eltwise makes the copy, as NumPy 2.0's copy of bfloat16 clears the floating-point flags.
        if gradient is upstream:
            gradient = np.asarray(eltwise([upstream]))
        if _holds_floats(value := call.operands[operand]):
            gradient = gradient.astype(np.asarray(value).dtype.type, copy=False)
        gradient = gradient if gradient.ndim else gradient[()]
        results[operand] = framework.from_numpy(gradient, given) if framework else gradient
    return {
        name: [results[item] for item in call.options[name]]
        if call.options[name]
        else results[name]
        for name in names
    }


def names_to_differentiate(call: Call, wrt: Any) -> list[str]:
    return _by_default(call) if wrt is None else _check_names(call, wrt)


def _holds_floats(value: Any) -> bool:
    return not isinstance(value, int) and np.asarray(value).dtype.kind not in "biu"


def _by_default(call: Call) -> list[str]:
    data = call.operator.named(Role.DATA, Role.DATA_LIST, Role.ENTRY_DATA, Role.VALUE)
    floats = {argument_of(name) for name, value in call.operands.items() if _holds_floats(value)}
    return [name for name in data if name in floats]


def _check_names(call: Call, wrt: Any) -> list[str]:
    names = [wrt] if isinstance(wrt, str) else wrt
    if not isinstance(names, list | tuple) or not all(isinstance(name, str) for name in names):
        raise TypeError(f"wrt must be an argument's name or a list of names, not {wrt!r}")
    given = set(map(argument_of, call.operands))
    for name in names:
        if name not in call.operator.differentiable:
            raise ValueError(
                f"wrt names {name!r}, which has no gradient; {call.name} has them for "
                f"{', '.join(call.operator.differentiable)}"
            )
        if name not in given:
            raise ValueError(
                f"wrt names {name!r}, which was not given; pass it to get its gradient"
            )
    return list(dict.fromkeys(names))
