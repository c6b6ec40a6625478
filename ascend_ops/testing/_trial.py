"""One check from start to finish: reads the arguments, has the result judged, writes the report."""

import math
import numbers
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .._adapters.dispatch import on_numpy, to_numpy
from .._adapters.gradients import bind, names_to_differentiate
from .._backward import backward
from .._core.call import Call
from .._core.description import Kind
from .._core.pieces import Shape
from ._diagnosis import diagnose
from ._floats import FLOATS, Array, on_host, read, require_floats, rounded, widened
from ._judge import Judge
from ._reference import Progress, Reference
from ._report import Report
from ._standards import CloseTolerance
from ._terms import Terms, terms_of

_Part = tuple[Array, Terms]  # The gradient of a list has one for each item.


def check_call(
    function: Callable[..., Any],
    actual: Any,
    args: tuple[Any, ...],
    kwargs: dict[str, Any],
    extra_ulps: float,
) -> Report:
    rest = CloseTolerance(), lambda count: None, checked_extra_ulps(extra_ulps)
    args, kwargs = tuple(map(on_host, args)), {name: on_host(v) for name, v in kwargs.items()}
    if function is backward:
        return _judged(*_gradient_parts(actual, args, kwargs), *rest)
    return check_value(on_numpy(bind("check", function, args, kwargs)), actual, *rest)


def checked_extra_ulps(value: Any) -> float:
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        raise TypeError(f"extra_ulps is {value!r}; expected a real number")
    if not 0 <= float(value) < math.inf:
        raise ValueError(f"extra_ulps is {value!r}; expected a finite number of 0 or more")
    return float(value)


def check_value(
    call: Call, actual: Any, close: CloseTolerance, progress: Progress, extra_ulps: float = 0
) -> Report:
    part = _value_part(_with_lists_split(call), actual)
    return _judged(call.name, [part], False, close, progress, extra_ulps)


def _judged(
    subject: str,
    parts: list[_Part],
    is_list: bool,
    close: CloseTolerance,
    progress: Progress,
    extra_ulps: float,
) -> Report:
    dtypes = {np.dtype(array.dtype.type) for array, _ in parts}
    if len(dtypes) > 1:
        names = " and ".join(sorted(dtype.name for dtype in dtypes))
        raise TypeError(f"actual has items of dtypes {names}; expected one dtype")
    shape = _joint_shape([array.shape for array, _ in parts], is_list)
    judge = Judge(dtypes.pop(), shape, close, extra_ulps)
    for array, terms in parts:
        judge.add(array, Reference(terms, progress))
    return _report(subject, judge, parts, is_list)


def _with_lists_split(call: Call) -> Call:
    """Give each item of a list an operand of its own, also where one array stands for the list."""
    call.plan()  # Bad arguments get the operator's own errors.
    for argument in call.operator.lists:
        if argument in call.operands:
            call = call.with_items(argument)
    return call


def _value_part(call: Call, actual: Any) -> _Part:
    array = _read_actual("actual", actual, call.plan().dtype, call.operator.kind is Kind.ENCODING)
    if array.dtype.kind in "biu":
        call = call.with_options(dtype=array.dtype.type)
    elif call.operator.kind is Kind.ENCODING:
        call = call.with_options(dtype=np.float64)
    return _matched("actual", array, terms_of(call))


def _gradient_parts(
    actual: Any, args: tuple[Any, ...], kwargs: dict[str, Any]
) -> tuple[str, list[_Part], bool]:
    if len(args) < 2:
        raise TypeError("check(backward, actual, ...) needs an operator and the upstream gradient")
    options = {name: value for name, value in kwargs.items() if name != "wrt"}
    call = on_numpy(bind("check", args[0], args[2:], options), args[1])
    upstream = to_numpy("upstream", args[1])
    call = _with_lists_split(call)
    names = names_to_differentiate(call, kwargs.get("wrt"))
    if len(names) != 1:
        raise ValueError(f"wrt stands for {names}; check takes one name, as in wrt='x'")
    (name,) = names
    actual = actual[name] if isinstance(actual, dict) and name in actual else actual
    is_list = name in call.operator.lists
    operands = call.options[name] or [name]
    items: Sequence[Any] = [actual]
    if is_list:
        items = (
            actual if isinstance(actual, list | tuple) else [*np.atleast_1d(read("actual", actual))]
        )
        if len(items) != len(operands):
            raise ValueError(f"actual has {len(items)} items; expected {len(operands)}, as {name}")
    parts = []
    for position, (operand, item) in enumerate(zip(operands, items, strict=True)):
        label = f"actual[{position}]" if is_list else "actual"
        array = _read_actual(label, item, call.plan().dtype, may_be_whole=False)
        parts.append(_matched(label, array, terms_of(call, operand, upstream)))
    return f"{call.name}'s gradient for {name}", parts, is_list


def _read_actual(name: str, actual: Any, usual: np.dtype[Any], may_be_whole: bool) -> Array:
    array = read(name, actual)
    if may_be_whole and array.dtype.kind in "biu":
        return array
    require_floats(name, array, FLOATS[:-1])
    # Python floats have no dtype of their own, so they are given the result's if it holds them all
    # exactly.
    if not hasattr(actual, "dtype") and array.dtype == np.float64 and usual.type in FLOATS:
        narrow = rounded(array, usual.type)
        return narrow if np.array_equal(widened(narrow), array, equal_nan=True) else array
    return array


def _matched(name: str, array: Array, terms: Terms) -> _Part:
    if array.shape != terms.given_shape and not array.size == math.prod(terms.given_shape) == 1:
        raise ValueError(f"{name} has shape {array.shape}; expected {terms.given_shape}")
    return array, terms


def _report(subject: str, judge: Judge, parts: list[_Part], is_list: bool) -> Report:
    evidence, shortfalls = judge.evidence, judge.shortfalls()
    verdicts = {name: not shortfall for name, shortfall in shortfalls.items()}
    elements = f"{judge.size:,} {judge.dtype.name} element{'s' * (judge.size != 1)}"
    lines = [f"{subject} passes on {elements}"]
    worst_index = None
    if evidence.worst:
        shapes = [array.shape for array, _ in parts]
        _, allowed, batch, place = evidence.worst
        actual, expected = batch.actual[[place]], batch.expected[[place]]
        worst_index = _index_of(int(batch.positions[place]), shapes, is_list)
        names = [*map(str, parts[0][1].data)]
        pairs = zip(names, batch.inputs, strict=False)
        at = ", ".join(f"{name} = {values[place]:.7g}" for name, values in [*pairs][:4])
        within = f" give or take {allowed:.2g}" if allowed and np.isfinite(expected[0]) else ""
        lines = [
            f"{subject} fails on {evidence.count:,} of {elements}",
            f"worst at index {worst_index}: got {_number(actual)}, "
            f"expected {_number(expected)}{within}" + (f", where {at}" if at else ""),
        ]
        terms = parts[0][1]
        classes = sum(terms.shape[axis] for axis in terms.plan.classes)
        findings = diagnose(evidence, judge.dtype, names, classes)
        lines += [f"- {finding}" for finding in findings]
    if judge.excused:
        lines.append(f"{judge.excused:,} excused: not our value, but one that usual kernels give")
    if not judge.finite and not evidence.count:
        lines.append("there is no finite element, so this shows little")
    if 2 * judge.undecided > judge.size:
        moral = "" if evidence.count else ", so this shows little"
        lines.append(
            f"{judge.undecided:,} of {judge.size:,} undecided: 0 would have passed there{moral}"
        )
    standards = ", ".join(f"{name} {'passes' if ok else 'fails'}" for name, ok in verdicts.items())
    lines.append(
        f"largest error {judge.max_ulp:.3g} ULP, margin {judge.margin:.3g}; "
        f"by CANN's standards: {standards}"
    )
    return Report(
        judge.size,
        evidence.count,
        judge.excused,
        worst_index,
        float(judge.max_ulp),
        verdicts,
        float(judge.margin),
        judge.undecided,
        "\n".join(lines),
        shortfalls,
    )


def _number(values: Array) -> str:
    if values.dtype.kind in "biu":
        return str(values[0])
    return f"{widened(values)[0]:.9g}"


def _index_of(position: int, shapes: list[Shape], is_list: bool) -> tuple[int, ...]:
    item = 0
    while position >= math.prod(shapes[item]):
        position -= math.prod(shapes[item])
        item += 1
    index = tuple(int(place) for place in np.unravel_index(position, shapes[item]))
    return (item, *index) if is_list else index


def _joint_shape(shapes: list[Shape], is_list: bool) -> Shape:
    if len(set(shapes)) > 1:
        return (sum(map(math.prod, shapes)),)
    return (len(shapes), *shapes[0]) if is_list else shapes[0]
