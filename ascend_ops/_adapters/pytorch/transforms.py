"""Tells autograd and torch.vmap about the registered operators.

`torch.library.register_autograd` does not reach the torch.func transforms, so calls go through
these classes. An exported program calls an operator directly, and so has plain autograd alone.
"""

# Parts of torch.autograd have no annotations.
# mypy: allow-untyped-calls

import contextlib
import functools
from collections.abc import Iterator, Sequence
from typing import Any, NoReturn

import torch
from torch import Tensor
from torch.autograd import forward_ad

from ..._core.call import Call, Operand, argument_of
from ..._core.description import Operator
from ..curvature import Function, has_curvature, times_curvature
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
        refuse_forward_mode(f"in a compiled or exported program, {name}")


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
        ctx.save_for_forward(*inputs[1:])
        ctx.dtype = output[0].dtype

    @staticmethod
    def backward(ctx: Any, upstream: Tensor, _: Any) -> tuple[Tensor | None, ...]:
        summary, *tensors = ctx.saved_tensors
        return None, *differentiate(ctx.node, upstream, summary, tensors, ctx.needs_input_grad[1:])

    @staticmethod
    def jvp(ctx: Any, _: None, *tangents: Tensor) -> tuple[Tensor, None]:
        if not has_curvature(ctx.node.call.operator):
            refuse_forward_mode(ctx.node.call.name)
        with _outer_tangents_seen(*ctx.saved_tensors) as (x,):
            tangent = tangents[0].to(torch.float64 if ctx.dtype is torch.float64 else x.dtype)
            return _times_slope(ctx.node.call.operator, x, tangent).to(ctx.dtype), None

    @staticmethod
    def vmap(_: Any, axes: Any, node: Node, *tensors: Tensor) -> Any:
        return Forward.apply(node.with_batch_axis(), *_with_batch_first(tensors, axes[1:])), 0


class _Backward(torch.autograd.Function):
    """The backward operator as an autograd node. Only the normal family can differentiate it.

    The node depends on the inputs as well as on `upstream`. So for any other operator a gradient
    penalty raises, instead of silently counting as a constant.
    """

    @staticmethod
    def forward(
        node: Node, wanted: int, upstream: Tensor, summary: Tensor, *tensors: Tensor
    ) -> Any:
        return tuple(node.backward(upstream, summary, wanted, tensors))

    @staticmethod
    def setup_context(ctx: Any, inputs: Any, output: Any) -> None:
        node, _wanted, upstream, _summary, x, *_ = inputs
        ctx.operator = node.call.operator
        if has_curvature(ctx.operator):
            ctx.save_for_backward(upstream, x)
            ctx.save_for_forward(upstream, x)

    @staticmethod
    def backward(ctx: Any, *outer: Tensor) -> tuple[Tensor | None, ...]:
        if not has_curvature(ctx.operator):
            refuse_second_derivative(ctx.operator.name)
        upstream, x = ctx.saved_tensors
        for_upstream = _times_slope(ctx.operator, x, outer[0]).sum_to_size(upstream.shape)
        for_x = _times_curvature(ctx.operator, x, upstream, outer[0]).sum_to_size(x.shape)
        return None, None, for_upstream, None, for_x

    @staticmethod
    def jvp(ctx: Any, *tangents: Tensor) -> tuple[Tensor]:
        if not has_curvature(ctx.operator):
            refuse_second_derivative(ctx.operator.name)
        _, _, of_upstream, _, of_x = tangents
        with _outer_tangents_seen(*ctx.saved_tensors) as (upstream, x):
            along_x = _times_curvature(ctx.operator, x, upstream, of_x)
            return ((along_x + _times_slope(ctx.operator, x, of_upstream)).to(x.dtype),)

    @staticmethod
    def vmap(_: Any, axes: Any, node: Node, wanted: int, *tensors: Tensor) -> Any:
        batched = _with_batch_first(tensors, axes[2:])
        return _Backward.apply(node.with_batch_axis(), wanted, *batched), 0


@contextlib.contextmanager
def _outer_tangents_seen(*saved: Tensor) -> Iterator[list[Tensor]]:
    """Turn forward mode back on inside a `jvp`, or `jacfwd` of `jacfwd` would give zeros."""
    with forward_ad._set_fwd_grad_enabled(True):
        yield [forward_ad.unpack_dual(each, level=0).primal for each in saved]


def _in_one_precision(*tensors: Tensor) -> Sequence[Tensor]:
    is_double = any(each.dtype is torch.float64 for each in tensors)
    shape = torch.broadcast_shapes(*(each.shape for each in tensors))  # They differ under vmap.
    return [(each.double() if is_double else each.float()).expand(shape) for each in tensors]


def _times_slope(operator: Operator, x: Tensor, factor: Tensor) -> Tensor:
    x, factor = _in_one_precision(x, factor)
    node, _ = Node.split(Call.bind(operator.function, x), weak=0)
    no_summary = torch.zeros(0, dtype=torch.float64, device=x.device)
    return _Backward.apply(node, 1, factor, no_summary, x)[0]  # type: ignore[no-any-return]


def _times_curvature(operator: Operator, x: Tensor, upstream: Tensor, direction: Tensor) -> Any:
    function = Function(torch, operator, functools.partial(_times_slope, operator))
    return times_curvature(function, *_in_one_precision(x, upstream, direction))
