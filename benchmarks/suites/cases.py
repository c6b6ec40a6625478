"""The arguments of every case that the suites time."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from scipy.special import logsumexp

from ..harness.data import CLASSES, sample
from ..harness.rows import Array, Builder, Call, Case

VOCABULARY = 50_257
TOP_K = 64

# The losses other than `kl_div_with_logits`, and how many arrays of logits each takes.
LOSSES_OF_LOGITS = {
    "cross_entropy_with_logits": 1,
    "entropy_with_logits": 1,
    "js_div_with_logits": 2,
    "sparse_kl_div_with_logits": 1,
}


def _matrix(values: Array, width: int = CLASSES) -> Array:
    return values.reshape(-1, min(width, values.size))


def _unary(distribution: str, dtype: str, size: int) -> Call:
    return Call(sample(distribution, dtype, size))


def ndtri(variant: str = "", distribution: str = "uniform") -> Case:
    return Case("ndtri", variant, partial(_unary, distribution))


def of_normal(operator: str, tails: bool = False) -> Case:
    distributions = {"ndtri": ("uniform", "tails"), "ndtri_exp": ("log-uniform", "log-tails")}
    distribution = distributions.get(operator, ("normal", "wide"))[tails]
    return Case(operator, "tails" * tails, partial(_unary, distribution))


def _kl_div(reduction: str, targets: str, dtype: str, size: int) -> Call:
    x = sample("log-probabilities", dtype, size)
    target = sample(targets.format(dtype=dtype), dtype, size, stream=1)
    return Call(x, target, reduction, targets == "log-probabilities")


def kl_div(reduction: str, variant: str = "", targets: str = "probabilities") -> Case:
    name = f"{reduction}, {variant}" if variant else reduction
    return Case("kl_div", name, partial(_kl_div, reduction, targets))


def _shape_name(shape: tuple[int, int], axis: int, masked: bool) -> str:
    return f"{shape[0]}x{shape[1]}, axis {axis}" + (", where" if masked else "")


def _kl_div_along(shape: tuple[int, int], axis: int, masked: bool, dtype: str, size: int) -> Call:
    x, target = (a.reshape(shape) for a in _kl_div("sum", "probabilities", dtype, size).arrays)
    where = sample("mask", "bool", size, stream=2).reshape(shape) if masked else None
    return Call(x, target, "sum", axis=axis, where=where)


def kl_div_along(shape: tuple[int, int], axis: int, masked: bool) -> Case:
    name = f"sum, {_shape_name(shape, axis, masked)}"
    return Case("kl_div", name, partial(_kl_div_along, shape, axis, masked))


def _logit_pair(width: int, dtype: str, size: int) -> list[Array]:
    return [_matrix(sample(model, dtype, size), width) for model in ("student", "teacher")]


def _logits(width: int, axis: int, masked: bool, dtype: str, size: int) -> Call:
    logits, target_logits = _logit_pair(width, dtype, size)
    where = sample("mask", "bool", size // logits.shape[axis]) if masked else None
    return Call(logits, target_logits, "none", axis=axis, where=where)


def logits(width: int) -> Case:
    return Case("kl_div_with_logits", f"rows of {width}", partial(_logits, width, -1, False))


def logits_along(shape: tuple[int, int], axis: int, masked: bool) -> Case:
    name = _shape_name(shape, axis, masked)
    return Case("kl_div_with_logits", name, partial(_logits, shape[1], axis, masked))


def _labels(rows: int, classes: int) -> Array:
    return sample("labels", "int64", rows) % classes


def _top_k(teacher: Array, axis: int) -> tuple[Array, Array]:
    """Return the teacher's likeliest classes, up to TOP_K, and their log-probabilities."""
    k = min(TOP_K, max(teacher.shape[axis] // 3, 1))
    wide = teacher.astype(np.promote_types(teacher.dtype, np.float32))
    indices = np.argpartition(-wide, k, axis).take(range(k), axis)
    log_probs = np.take_along_axis(wide, indices, axis) - logsumexp(wide, axis, keepdims=True)
    return indices, log_probs


def _relative(operator: str, width: int, axis: int, reduction: str, dtype: str, size: int) -> Call:
    logits, teacher = _logit_pair(width, dtype, size)
    classes = logits.shape[axis]
    if operator == "compare_logits":
        return Call(logits, teacher, _labels(size // classes, classes), axis=axis)
    targets: Callable[[], Sequence[Array]] = {
        "cross_entropy_with_logits": lambda: [_labels(size // classes, classes)],
        "entropy_with_logits": list,
        "js_div_with_logits": lambda: [teacher],
        "sparse_kl_div_with_logits": lambda: _top_k(teacher, axis),
    }[operator]
    return Call(logits, *targets(), reduction, axis=axis)


def of_logits(operator: str, shape: tuple[int, int], axis: int = -1) -> Case:
    """Return the unreduced case of a function of logits other than `kl_div_with_logits`."""
    build = partial(_relative, operator, shape[1], axis, "none")
    return Case(operator, _shape_name(shape, axis, masked=False), build)


def _eltwise(mode: str, count: int, dtype: str, size: int) -> Call:
    inputs = [sample("near one", dtype, size, stream) for stream in range(count)]
    if mode == "weighted sum":
        return Call(inputs, "sum", [(1.5 - k / count) / count for k in range(count)])
    return Call(inputs, mode)


def eltwise(mode: str, count: int) -> Case:
    return Case("eltwise", f"{mode} of {count}", partial(_eltwise, mode, count))


def _one_hot(depth: int, axis: int, zero_off: bool, dtype: str, size: int) -> Call:
    depth = min(depth, size)
    smoothed = (5, 1) if np.dtype(dtype).kind in "iu" else (0.875, 0.125)
    on_value, off_value = (1, 0) if zero_off else smoothed
    labels = sample("labels", "int64", size // depth) % depth
    return Call(labels, depth, on_value, off_value, axis, dtype=np.dtype(dtype))


def one_hot(depth: int, axis: int = -1, zero_off: bool = True) -> Case:
    name = f"depth {depth}, axis {axis}, off {'zero' if zero_off else 'non-zero'}"
    return Case("one_hot", name, partial(_one_hot, depth, axis, zero_off))


def with_arrays(call: Call, arrays: list[Array]) -> Call:
    if isinstance(call.args[0], list):
        return Call(arrays, *call.args[1:], **call.options)
    return Call(*arrays, *call.args[len(arrays) :], **call.options)


def _transposed(build: Builder, dtype: str, size: int) -> Call:
    call = build(dtype, size)
    return with_arrays(call, [_matrix(a).T for a in call.arrays])


def _one_transposed(build: Builder, dtype: str, size: int) -> Call:
    call = build(dtype, size)
    first, second = (_matrix(a, int(size**0.5)) for a in call.arrays)
    return with_arrays(call, [first, second.T])


def _sliced(build: Builder, dtype: str, size: int) -> Call:
    call = build(dtype, size)
    return with_arrays(call, [_matrix(a, 128)[:, :100] for a in call.arrays])


def _broadcast(build: Builder, dtype: str, size: int) -> Call:
    call = build(dtype, size)
    first, second = (_matrix(a) for a in call.arrays)
    return with_arrays(call, [first, second[0]])


def _mixed(build: Builder, dtype: str, size: int) -> Call:
    call = build(dtype, size)
    return with_arrays(call, [build("float16", size).arrays[0], *call.arrays[1:]])


def _into_out(build: Builder, dtype: str, size: int) -> Call:
    call = build(dtype, size)
    length = call.arrays[0].size
    shape = (size,) if length == size else (length, size // length)  # one_hot adds an axis
    return Call(*call.args, **call.options, out=np.full(shape, -1, dtype))


def _in_place(build: Builder, dtype: str, size: int) -> Call:
    call = build(dtype, size)
    first, *rest = call.arrays
    out = first.copy()
    return Call(*with_arrays(call, [out, *rest]).args, out=out)


_LAYOUTS = {
    "transposed": _transposed,
    "one transposed": _one_transposed,
    "sliced": _sliced,
    "broadcast": _broadcast,
    "first input float16": _mixed,
    "out": _into_out,
    "in place": _in_place,
}


def laid_out(case: Case, layout: str) -> Case:
    """Return `case` in another layout. Its inputs must be contiguous and of one dtype."""
    variant = f"{case.variant}, {layout}" if case.variant else layout
    return Case(case.operator, variant, partial(_LAYOUTS[layout], case.build))


def _as_matrices(build: Builder, width: int, dtype: str, size: int) -> Call:
    call = build(dtype, size)
    return with_arrays(call, [_matrix(a, width) for a in call.arrays])


def _mean_of_logits(dtype: str, size: int) -> Call:
    return Call(*(sample(model, dtype, size) for model in ("student", "teacher")), "mean")


def _max_without_ties(dtype: str, size: int) -> Call:
    """Avoid ties, because libraries disagree on the gradient at one."""
    first, second = _eltwise("max", 2, dtype, size).arrays
    apart = sample.__wrapped__("near one", dtype, size, 1)  # a copy that no other row shares
    apart[first == second] /= 2
    return Call([first, apart], "max")


def _learned_values(depth: int, dtype: str, size: int) -> Call:
    labels = sample("labels", "int64", size // depth) % depth
    return Call(labels, depth, np.array(0.875, dtype), np.array(0.125, dtype))


def with_backward(width: int) -> list[Case]:
    """Return each operator's case with a backward pass, on rows of `width` elements."""

    def trained(case: Case, reread: int) -> Case:
        build = partial(_as_matrices, case.build, width)
        return Case(case.operator, case.variant, build, (0,), reread)

    return [
        trained(ndtri(distribution="inside"), 1),
        trained(of_normal("ndtr"), 1),
        trained(of_normal("log_ndtr"), 1),
        trained(kl_div("batchmean"), 1),
        trained(kl_div("batchmean", "log_target", "log-probabilities"), 1),
        trained(Case("kl_div_with_logits", "mean", _mean_of_logits), 2),
        *(
            Case(name, "mean", partial(_relative, name, width, -1, "mean"), (0,), reread)
            for name, reread in LOSSES_OF_LOGITS.items()
        ),
        replace(trained(eltwise("sum", 2), 0), passes_upstream=True),
        trained(eltwise("weighted sum", 2), 0),
        trained(eltwise("product", 2), 2),
        trained(Case("eltwise", "max of 2", _max_without_ties), 2),
        Case("one_hot", "on and off values", partial(_learned_values, width), (2, 3)),
    ]
