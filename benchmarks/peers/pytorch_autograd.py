"""PyTorch's differentiable idioms. These take tensors, and `backward.py` adds the backward pass."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from ..harness.binding import bound
from ..harness.rows import Idioms
from . import pytorch
from .pytorch import wide_log_softmax

ndtri, ndtr, log_ndtr = (
    partial(pytorch.unary_idioms, name) for name in ("ndtri", "ndtr", "log_ndtr")
)


def kl_div(x: Tensor, target: Tensor, reduction: str, log_target: bool) -> Idioms:
    def written_out() -> Tensor:
        if log_target:
            return ((target - x) * target.exp()).sum() / len(x)
        return ((target.log() - x) * target).sum() / len(x)

    library = bound(functional.kl_div, x, target, reduction=reduction, log_target=log_target)
    return {"kl_div": library, "written out": written_out}


def kl_div_with_logits(student: Tensor, teacher: Tensor, reduction: str) -> Idioms:
    def from_log_targets() -> Tensor:
        log_q, log_p = wide_log_softmax(student, -1), wide_log_softmax(teacher, -1)
        return functional.kl_div(log_q, log_p, reduction="batchmean", log_target=True)

    def from_targets() -> Tensor:
        p = teacher.softmax(-1, dtype=torch.promote_types(teacher.dtype, torch.float32))
        return functional.kl_div(wide_log_softmax(student, -1), p, reduction="batchmean")

    return {"log_target": from_log_targets, "softmax": from_targets}


def _averaged(by_row: Callable[..., Idioms], *args: Any, axis: int) -> Idioms:
    *tensors, _reduction = args
    return {name: lambda run=run: run().mean() for name, run in by_row(*tensors, axis).items()}


def cross_entropy_with_logits(logits: Tensor, labels: Tensor, reduction: str, axis: int) -> Idioms:
    library = {"cross_entropy": lambda: functional.cross_entropy(logits.float(), labels)}
    return _averaged(pytorch.cross_entropies, logits, labels, reduction, axis=axis) | library


entropy_with_logits = partial(_averaged, pytorch.entropies)
js_div_with_logits = partial(_averaged, pytorch.js_divergences)
sparse_kl_div_with_logits = partial(_averaged, pytorch.sparse_divergences)


def eltwise(inputs: list[Tensor], mode: str, coeff: list[float] | None = None) -> Idioms:
    first, second = inputs
    if coeff:
        return {"add": lambda: torch.add(first * coeff[0], second, alpha=coeff[1])}
    if mode == "max":
        chosen = {"where": lambda: torch.where(first >= second, first, second)}
        return chosen | {"maximum": partial(torch.maximum, first, second)}
    return {mode: partial({"product": torch.mul, "sum": torch.add}[mode], first, second)}


def one_hot(x: Tensor, depth: int, on_value: Tensor, off_value: Tensor) -> Idioms:
    def scatter() -> Tensor:
        hot = on_value.expand(len(x), 1)
        return off_value.expand(len(x), depth).scatter(1, x.unsqueeze(1), hot)

    def compare() -> Tensor:
        return torch.where(x.unsqueeze(1) == torch.arange(depth), on_value, off_value)

    return {"scatter": scatter, "compare": compare}
