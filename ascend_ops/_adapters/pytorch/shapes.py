"""Makes the registered operators' outputs without computing them, for meta and fake tensors."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from ..._core.call import Call, argument_of
from ..._core.description import Plan
from .. import graphs
from ..graphs import Forecast, Placeholder
from .node import Node, chosen
from .views import NUMPY_DTYPES, TORCH_DTYPES, numpy_dtype_of, with_numpy_dtype


def forecast(node: Node, tensors: Sequence[Tensor]) -> Forecast:
    """Describe the result of one example, without the batch axes of torch.vmap."""
    placeholders = {
        name: Placeholder(
            tuple(tensor.shape[node.batch_ndim :]),
            numpy_dtype_of(name, tensor),
            node.is_weak(place),
        )
        for place, (name, tensor) in enumerate(zip(node.call.operands, tensors, strict=True))
    }
    call = with_numpy_dtype(node.call)
    if isinstance(size := call.options.get(call.operator.size), torch.SymInt):
        call = call.with_operands({call.operator.size: size})
        placeholders[call.operator.size] = placeholder_of_symbol(size)
    return graphs.forecast(call, placeholders, torch.broadcast_shapes)


def placeholder_of_symbol(symbol: Any) -> Placeholder:
    dtype = torch.float64 if isinstance(symbol, torch.SymFloat) else torch.int64
    return Placeholder((), NUMPY_DTYPES[dtype], is_weak=True)


def batch_shape(node: Node, tensors: Sequence[Tensor]) -> tuple[Any, ...]:
    return tuple(
        next((tensor.shape[axis] for tensor in tensors if tensor.shape[axis] != 1), 1)
        for axis in range(node.batch_ndim)
    )


def model_of_result(call: Call, plan: Plan) -> Tensor | None:
    """Pick the input whose order in memory an elementwise result follows, as in an eager call."""
    if plan.sums or plan.classes or plan.new_axis is not None:
        return None
    data = [each for name, each in call.operands.items() if argument_of(name) in call.operator.data]
    return next((each for each in data if each.ndim == len(plan.shape)), None)


def empty_result(node: Node, tensors: Sequence[Tensor]) -> tuple[Tensor, Tensor]:
    plan, shape, summary_size = forecast(node, tensors)
    batch, device = batch_shape(node, tensors), device_of(tensors)
    model = None if batch else model_of_result(node.with_operands(tensors), plan)
    return (
        empty_in_order_of(model, (*batch, *shape), TORCH_DTYPES[plan.dtype], device),
        torch.zeros((*batch, summary_size), dtype=torch.float64, device=device),
    )


def empty_gradients(
    node: Node, upstream: Tensor, wanted: int, tensors: Sequence[Tensor]
) -> list[Tensor]:
    batch, device = batch_shape(node, [upstream, *tensors]), device_of(tensors)
    return [
        empty_in_order_of(
            None if batch else tensor, (*batch, *tensor.shape[len(batch) :]), tensor.dtype, device
        )
        for tensor in chosen(wanted, tensors)
    ]


def empty_in_order_of(
    model: Tensor | None, shape: Sequence[Any], dtype: torch.dtype, device: torch.device | str
) -> Tensor:
    if model is None or model.ndim < 2:
        return torch.empty(shape, dtype=dtype, device=device)
    order = torch.empty_like(model, device="meta").dim_order()
    return torch.empty_permuted(shape, order, dtype=dtype, device=device)


def device_of(tensors: Sequence[Tensor]) -> str:
    return "meta" if any(tensor.is_meta for tensor in tensors) else "cpu"
