"""PyTorch, eager. The first idiom of each operator is the one given to `torch.compile`."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from ..harness.binding import bound
from ..harness.rows import Array, Idioms
from .eager import fold


def tensor(array: Array | None) -> Any:
    """Return a tensor on the array's memory."""
    if array is None:
        return None
    if array.dtype.name == "bfloat16":
        return torch.from_numpy(array.view(np.int16)).view(torch.bfloat16)
    return torch.from_numpy(array)


def as_numpy(result: Tensor) -> Array:
    if result.dtype == torch.bfloat16:
        return result.view(torch.int16).numpy().view("bfloat16")
    return result.numpy()


def unary_idioms(name: str, x: Tensor, **destination: Any) -> Idioms:
    function = getattr(torch.special, name)
    if x.itemsize == 2 and name != "ndtr":  # these have no half-precision CPU kernel
        return {"widened": lambda: function(x.float()).to(x.dtype)}
    return {name: bound(function, x, **destination)}


def _unary(name: str, x: Array, out: Array | None = None) -> Idioms:
    return unary_idioms(name, tensor(x), out=tensor(out))


ndtri, ndtr, log_ndtr = (partial(_unary, name) for name in ("ndtri", "ndtr", "log_ndtr"))


def kl_div(
    x: Array,
    target: Array,
    reduction: str,
    log_target: bool = False,
    axis: int | None = None,
    where: Array | None = None,
    out: Array | None = None,
) -> Idioms:
    log_q, t, mask, destination = map(tensor, (x, target, where, out))
    # The plain formula gives NaN at a zero target, so only data that has one pays for a guard.
    guarded = not log_target and not target.flat[:1024].all()
    smallest = torch.finfo(t.dtype).tiny

    def reduced(terms: Tensor) -> Tensor:
        if mask is not None:
            terms = terms.mul_(mask)
        return terms if reduction == "none" else terms.sum(axis)

    def in_place() -> Tensor:
        if log_target:
            return reduced((t - log_q).mul_(t.exp()))
        log_t = t.clamp_min(smallest).log_() if guarded else torch.log(t, out=destination)
        log_ratio = log_t.sub_(log_q) if x.shape == target.shape else log_t - log_q
        return reduced(log_ratio.mul_(t))

    idioms: Idioms = {"in place": in_place}
    if axis is not None:
        idioms["kl_div"] = lambda: reduced(functional.kl_div(log_q, t, reduction="none"))
    elif out is None:
        options = {"reduction": reduction, "log_target": log_target}
        idioms["kl_div"] = bound(functional.kl_div, log_q, t, **options)
    return idioms


def wide_log_softmax(logits: Tensor, axis: int) -> Tensor:
    return logits.log_softmax(axis, dtype=torch.promote_types(logits.dtype, torch.float32))


def kl_div_with_logits(
    logits: Array, target_logits: Array, reduction: str, axis: int, where: Array | None
) -> Idioms:
    student, teacher, mask = map(tensor, (logits, target_logits, where))

    def per_row(terms: Callable[[Tensor, Tensor], Tensor]) -> Tensor:
        kl = terms(wide_log_softmax(student, axis), wide_log_softmax(teacher, axis)).sum(axis)
        return kl if mask is None else kl.mul_(mask)

    def in_place(log_q: Tensor, log_p: Tensor) -> Tensor:
        return torch.sub(log_p, log_q, out=log_q).mul_(log_p.exp_())

    library = partial(functional.kl_div, reduction="none", log_target=True)
    return {"kl_div": partial(per_row, library), "in place": partial(per_row, in_place)}


def _widened(logits: Tensor) -> Tensor:
    return logits.to(torch.promote_types(logits.dtype, torch.float32))


def cross_entropies(logits: Tensor, labels: Tensor, axis: int) -> Idioms:
    def library() -> Tensor:
        rows = _widened(logits) if axis else _widened(logits).unsqueeze(0)
        return functional.cross_entropy(rows, labels if axis else labels[None], reduction="none")

    def from_log_softmax() -> Tensor:
        return -wide_log_softmax(logits, axis).gather(axis, labels.unsqueeze(axis)).squeeze(axis)

    return {"cross_entropy": lambda: library().view(-1), "log_softmax": from_log_softmax}


def entropies(logits: Tensor, axis: int) -> Idioms:
    def from_log_softmax() -> Tensor:
        log_q = wide_log_softmax(logits, axis)
        return -(log_q.exp() * log_q).sum(axis)

    def in_place() -> Tensor:
        log_q = wide_log_softmax(logits, axis)
        return -log_q.exp().mul_(log_q).sum(axis)

    return {"log_softmax": from_log_softmax} | (
        {} if logits.requires_grad else {"in place": in_place}
    )


def js_divergences(logits: Tensor, target_logits: Tensor, axis: int) -> Idioms:
    def written_out() -> Tensor:
        log_q, log_p = wide_log_softmax(logits, axis), wide_log_softmax(target_logits, axis)
        q, p = log_q.exp(), log_p.exp()
        log_m = ((p + q) / 2).log()
        return (p * (log_p - log_m) + q * (log_q - log_m)).sum(axis) / 2

    def in_place() -> Tensor:
        log_q, log_p = wide_log_softmax(logits, axis), wide_log_softmax(target_logits, axis)
        q, p = log_q.exp(), log_p.exp()
        log_m = torch.lerp(p, q, 0.5).log_()
        return log_p.sub_(log_m).mul_(p).addcmul_(q, log_q.sub_(log_m)).sum(axis) / 2

    return {"written out": written_out} | ({} if logits.requires_grad else {"in place": in_place})


def sparse_divergences(logits: Tensor, indices: Tensor, log_p: Tensor, axis: int) -> Idioms:
    def divergence() -> Tensor:
        log_q, p = wide_log_softmax(logits, axis).gather(axis, indices), log_p.exp()
        rest, model_rest = ((1 - x.sum(axis)).clamp(min=1e-30) for x in (p, log_q.exp()))
        return (p * (log_p - log_q)).sum(axis) + rest * (rest / model_rest).log()

    return {"log_softmax": divergence}


def _on_tensors(idioms: Callable[..., Idioms], *args: Any, axis: int) -> Idioms:
    *arrays, _reduction = args
    return idioms(*map(tensor, arrays), axis)


cross_entropy_with_logits = partial(_on_tensors, cross_entropies)
entropy_with_logits = partial(_on_tensors, entropies)
js_div_with_logits = partial(_on_tensors, js_divergences)
sparse_kl_div_with_logits = partial(_on_tensors, sparse_divergences)


def eltwise(
    inputs: list[Array], mode: str, coeff: list[float] | None = None, out: Array | None = None
) -> Idioms:
    tensors = [tensor(array) for array in inputs]
    size = inputs[0].size
    stackable = size <= 2**14 and len(inputs) > 2
    if not coeff:
        operation = {"product": torch.mul, "sum": torch.add, "max": torch.maximum}[mode]
        idioms = fold(operation, tensors, size, tensor(out))
        if stackable:
            along_first = {"product": torch.prod, "sum": torch.sum, "max": torch.amax}[mode]
            idioms["stacked"] = lambda: along_first(torch.stack(tensors), 0)
        return idioms

    (first, first_weight), *rest = zip(tensors, coeff, strict=True)
    weights = torch.tensor(coeff, dtype=first.dtype)

    def weighted() -> Tensor:
        total = first * first_weight
        for addend, weight in rest:
            total.add_(addend, alpha=weight)
        return total

    idioms = {"in place": weighted}
    if stackable:
        idioms["stacked"] = lambda: weights @ torch.stack(tensors)
    return idioms


def one_hot(
    x: Array,
    depth: int,
    on_value: float,
    off_value: float,
    axis: int,
    dtype: np.dtype,
    out: Array | None = None,
) -> Idioms:
    labels, destination, kind = tensor(x), tensor(out), getattr(torch, dtype.name)
    shape = (depth, x.size) if axis == 0 else (x.size, depth)

    def scatter() -> Tensor:
        result = torch.full(shape, off_value, dtype=kind, out=destination)
        return result.scatter_(axis, labels.unsqueeze(axis), on_value)

    def compare() -> Tensor:
        hot = labels.unsqueeze(axis) == torch.arange(depth).unsqueeze(0 if axis else 1)
        return hot.to(kind)

    idioms: Idioms = {"scatter": scatter}
    # These two pass through a temporary of the result's shape, which only small results can afford.
    if not off_value and out is None and x.size * depth <= 2**20:
        idioms["compare"] = compare
        if axis == -1:
            idioms["one_hot"] = lambda: functional.one_hot(labels, depth).to(kind)
    return idioms
