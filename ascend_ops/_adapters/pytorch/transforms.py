"""Tells autograd and torch.vmap about the registered operators.

`torch.library.register_autograd` does not reach the torch.func transforms, so calls go through
these classes. An exported program calls an operator directly, and so has plain autograd alone.
"""

# Parts of torch.autograd have no annotations.
# mypy: allow-untyped-calls

from collections.abc import Sequence
from typing import Any, NoReturn

import torch
from torch import Tensor
from torch.autograd import forward_ad

from ..._core.call import Call, Operand, argument_of
from ..graphs import as_bits
from .node import Node


def refuse_gradient(call: Call, name: Operand) -> None:
    """Raise unless this operand has a gradient."""
    if argument_of(name) not in call.operator.differentiable:
        cause = "only selects by it" if name in call.operator.selectors else "has none for it"
        raise RuntimeError(f"{name} requires gradients, but {call.name} {cause}; detach it")


def refuse_forward_mode(name: str) -> NoReturn:
    raise RuntimeError(
        f"{name} has no forward-mode derivative; use backward(), torch.func.grad or jacrev"
    )


def refuse_unseen_tangents(name: str) -> None:
    """Refuse forward mode in a direct call of an operator, whose tangents PyTorch would zero.

    A call through `Forward` does not raise here: PyTorch turns forward mode off inside it, and
    gives any tangents to `Forward.jvp`.
    """
    if forward_ad._current_level >= 0 and forward_ad._is_fwd_grad_enabled():
        refuse_forward_mode(name)


def refuse_second_derivative(name: str) -> NoReturn:
    raise RuntimeError(
        f"{name} has no second derivative; detach its gradient, or write the function with "
        "PyTorch's own operators"
    )


def save(ctx: Any, node: Node, tensors: Sequence[Tensor], summary: Tensor) -> None:
    ctx.node = node
    ctx.mark_non_differentiable(summary)
    ctx.save_for_backward(summary, *tensors)


def differentiate(
    node: Node, upstream: Tensor, summary: Tensor, tensors: Sequence[Tensor], needed: Sequence[bool]
) -> list[Tensor | None]:
    for name, is_needed in zip(node.call.operands, needed, strict=True):
        if is_needed:
            refuse_gradient(node.call, name)
    found = iter(_Backward.apply(node, as_bits(needed), upstream, summary, *tensors))
    # Under vmap each example gets its own gradient, so those of a shared tensor are summed.
    return [
        next(found).sum_to_size(tensor.shape) if is_needed else None
        for tensor, is_needed in zip(tensors, needed, strict=True)
    ]


def _with_batch_first(tensors: Sequence[Tensor], axes: Sequence[int | None]) -> list[Tensor]:
    return [
        tensor.unsqueeze(0) if axis is None else tensor.movedim(axis, 0)
        for tensor, axis in zip(tensors, axes, strict=True)
    ]


class Forward(torch.autograd.Function):
    @staticmethod
    def forward(node: Node, *tensors: Tensor) -> Any:
        return node.forward(tensors)

    @staticmethod
    def setup_context(ctx: Any, inputs: Any, output: Any) -> None:
        save(ctx, inputs[0], inputs[1:], output[1])

    @staticmethod
    def backward(ctx: Any, upstream: Tensor, _: Any) -> tuple[Tensor | None, ...]:
        summary, *tensors = ctx.saved_tensors
        return None, *differentiate(ctx.node, upstream, summary, tensors, ctx.needs_input_grad[1:])

    @staticmethod
    def jvp(ctx: Any, *tangents: Tensor) -> NoReturn:
        refuse_forward_mode(ctx.node.call.name)

    @staticmethod
    def vmap(_: Any, axes: Any, node: Node, *tensors: Tensor) -> Any:
        return Forward.apply(node.with_batch_axis(), *_with_batch_first(tensors, axes[1:])), 0


class _Backward(torch.autograd.Function):
    """The backward operator as an autograd node, which refuses to be differentiated.

    It depends on the inputs as well as `upstream`, so a gradient penalty raises rather than
    counting as a constant.
    """

    @staticmethod
    def forward(
        node: Node, wanted: int, upstream: Tensor, summary: Tensor, *tensors: Tensor
    ) -> Any:
        return tuple(node.backward(upstream, summary, wanted, tensors))

    @staticmethod
    def setup_context(ctx: Any, inputs: Any, output: Any) -> None:
        ctx.name_of_operator = inputs[0].call.name

    @staticmethod
    def backward(ctx: Any, *upstream: Tensor) -> NoReturn:
        refuse_second_derivative(ctx.name_of_operator)

    @staticmethod
    def jvp(ctx: Any, *tangents: Tensor) -> NoReturn:
        refuse_second_derivative(ctx.name_of_operator)

    @staticmethod
    def vmap(_: Any, axes: Any, node: Node, wanted: int, *tensors: Tensor) -> Any:
        batched = _with_batch_first(tensors, axes[2:])
        return _Backward.apply(node.with_batch_axis(), wanted, *batched), 0
