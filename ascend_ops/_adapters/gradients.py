"""Does the work of `backward`, and reads its arguments for `check` too."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .._core.call import Call, argument_of, cast
from .._core.description import Role
from .._core.libraries import libraries_of
from .dispatch import first_adapter, on_numpy, to_numpy


def bind(
    taker: str, function: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]
) -> Call:
    call = Call.bind(function, *args, **kwargs)
    if call.options["out"] is not None:
        raise TypeError(f"out must be None in {taker}, which writes to no array of the caller's")
    return call


def differentiate(
    function: Callable[..., Any],
    upstream: Any,
    args: tuple[Any, ...],
    kwargs: dict[str, Any],
    wrt: str | Sequence[str] | None,
) -> dict[str, Any]:
    """Do the work of `ascend_ops.backward`."""
    given = bind("backward", function, args, kwargs)
    libraries = libraries_of([*given.operands.values(), upstream])
    framework = first_adapter(libraries & {"torch"} or libraries & {"jax"})
    call, upstream = on_numpy(given, upstream), to_numpy("upstream", upstream)
    call.plan()  # Bad arguments get the operator's own errors.
    names = names_to_differentiate(call, wrt)
    operands = tuple(operand for name in names for operand in call.options[name] or [name])
    results = {}
    for operand, gradient in zip(operands, call.gradients(upstream, operands), strict=True):
        gradient = cast(upstream) if gradient is upstream else gradient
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


def _holds_floats(value: Any) -> bool:
    return not isinstance(value, int) and np.asarray(value).dtype.kind not in "biu"


def names_to_differentiate(call: Call, wrt: Any) -> list[str]:
    if wrt is None:
        floats = {argument_of(name) for name, each in call.operands.items() if _holds_floats(each)}
        floats -= {*call.operator.named(Role.WEIGHTS)}
        return [name for name in call.operator.differentiable if name in floats]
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
