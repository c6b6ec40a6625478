"""Defines `torch.ops.ascend_ops` from the operators' descriptions."""

from collections.abc import Callable
from typing import Any, NoReturn

import torch
from torch import Tensor

from ..._core.builtin import PUBLIC_OPERATORS
from ..._core.description import Operator, describe
from ..compiler import never_compiled
from . import kernels, shapes, transforms
from .node import NAMESPACE, Node, backward_schema, forward_schema

OPERATORS = {name: describe(function) for name, function in PUBLIC_OPERATORS.items()}
# Inductor must keep an input's strides, since they decide the order of a sum.
_STRIDES = getattr(torch.Tag, "needs_exact_strides", torch.Tag.needs_fixed_stride_order)
_library = torch.library.Library(NAMESPACE, "DEF")  # type: ignore[no-untyped-call]


def _define(name: str, schema: str, kernel: Callable[..., Any], fake: Callable[..., Any]) -> str:
    qualified = f"{NAMESPACE}::{name}"
    torch.library.define(
        qualified, schema, lib=_library, tags=(torch.Tag.pt2_compliant_tag, _STRIDES)
    )
    torch.library.impl(qualified, "cpu", never_compiled(kernel), lib=_library)
    torch.library.register_fake(qualified, fake, lib=_library)
    return qualified


def _register_forward(operator: Operator) -> None:
    def kernel(*arguments: Any) -> Any:
        transforms.refuse_unseen_tangents(operator.name)
        return kernels.forward(*Node.from_arguments(operator, arguments))

    def fake(*arguments: Any) -> Any:
        return shapes.empty_result(*Node.from_arguments(operator, arguments))

    def save(ctx: Any, inputs: Any, output: Any) -> None:
        node, tensors = Node.from_arguments(operator, inputs)
        ctx.needed = [tensor.requires_grad for tensor in tensors]
        transforms.save(ctx, node, tensors, output[1])

    def differentiate(ctx: Any, upstream: Tensor, _: Any) -> tuple[Any, ...]:
        summary, *tensors = ctx.saved_tensors
        found = transforms.differentiate(ctx.node, upstream, summary, tensors, ctx.needed)
        return Node.in_place_of_tensors(ctx.node, found)

    name = _define(operator.name, forward_schema(operator), kernel, fake)
    torch.library.register_autograd(name, differentiate, setup_context=save, lib=_library)


def _register_backward(operator: Operator) -> None:
    def kernel(upstream: Tensor, summary: Tensor, wanted: int, *arguments: Any) -> Any:
        node, tensors = Node.from_arguments(operator, arguments)
        return kernels.backward(node, upstream, summary, wanted, tensors)

    def fake(upstream: Tensor, summary: Tensor, wanted: int, *arguments: Any) -> Any:
        node, tensors = Node.from_arguments(operator, arguments)
        return shapes.empty_gradients(node, upstream, wanted, tensors)

    def differentiate(*_: Any) -> NoReturn:
        transforms.refuse_second_derivative(operator.name)

    def refuse_old_batching(*_: Any) -> NoReturn:
        raise RuntimeError(
            f"{operator.name} does not support batched gradients in torch.autograd; pass "
            "vectorize=False or is_grads_batched=False, or use torch.func.jacrev"
        )

    name = _define(f"{operator.name}_backward", backward_schema(operator), kernel, fake)
    torch.library.register_autograd(name, differentiate, lib=_library)
    torch.library.impl(name, "Batched", refuse_old_batching, lib=_library)


# The compiler would optimise `Tensor.clone` away.
_define("copy", "(Tensor x) -> Tensor", torch.clone, torch.empty_like)
for _operator in OPERATORS.values():
    _register_forward(_operator)
    _register_backward(_operator)
