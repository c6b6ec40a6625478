"""Makes a call through its registered operator, which PyTorch can record and transform."""

# Parts of torch.autograd have no annotations.
# mypy: allow-untyped-calls

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ..._core.call import Call, Operand, Operands
from ..._core.description import Kind
from .. import graphs
from ..graphs import Placeholder
from .node import Node
from .shapes import device_of, placeholder_of_symbol
from .transforms import Forward, refuse_gradient
from .views import TORCH_DTYPES, check_device, numpy_dtype_of, to_tensor

SYMBOLS = (torch.SymInt, torch.SymFloat)
is_jit_tracing: Callable[[], bool] = torch.jit.is_tracing  # type: ignore[attr-defined]


def run(call: Call) -> Any:
    node, tensors = _to_node(call)
    for name, tensor in zip(node.call.operands, tensors, strict=True):
        if tensor.requires_grad and torch.is_grad_enabled():
            refuse_gradient(call, name)
    result, _summary = Forward.apply(node, *tensors)
    return result


def gradients(
    call: Call, tensors: Operands, wanted: tuple[Operand, ...], upstream: Tensor
) -> tuple[Tensor, ...]:
    """Differentiate a call that ran on views, by repeating it through the registered operator."""
    keeps_graph = torch.is_grad_enabled()
    if call.operator.size:  # one_hot's depth may have been inferred from the data.
        call = call.with_operands({call.operator.size: upstream.shape[call.options["axis"]]})
    with torch.enable_grad():
        # Separate views give a tensor that was passed twice a gradient for each argument.
        views = {name: tensor.view_as(tensor) for name, tensor in tensors.items()}
        result = run(Call.from_values(call.operator, call.with_operands(views).values()))
    inputs = [views[name] for name in wanted]
    return torch.autograd.grad(result, inputs, upstream, create_graph=keeps_graph)


def _to_node(call: Call) -> tuple[Node, list[Tensor]]:
    if is_jit_tracing():
        raise RuntimeError(f"{call.name} does not support torch.jit.trace; use torch.export")
    _check_devices(call)
    size = call.operands.get(call.operator.size)
    has_size = size is not None and not isinstance(size, Tensor)
    if obstacle := graphs.obstacle(call.operator, call.options["out"], has_size):
        raise RuntimeError(obstacle)
    call = call.with_options(**{name: _fixed(value) for name, value in call.options.items()})
    call, weak, (plan, *_) = graphs.prepare(call, _PYTORCH)
    if autocast_applies(call):
        call = call.with_options(dtype=TORCH_DTYPES[plan.precision])
    elif call.options["dtype"] is not None:
        call = call.with_options(dtype=TORCH_DTYPES[plan.dtype])
    tensors = {name: _as_tensor(value) for name, value in call.operands.items()}
    return Node.split(call.with_operands(tensors), weak)


def autocast_applies(call: Call) -> bool:
    """Autocast widens PyTorch's losses to float32, and leaves elementwise functions alone."""
    return (
        call.operator.kind is Kind.TERMS
        and torch.is_autocast_enabled("cpu")
        and call.options["dtype"] is None
    )


def _check_devices(call: Call) -> None:
    tensors = {name: each for name, each in call.operands.items() if isinstance(each, Tensor)}
    has_cpu_data = any(each.is_cpu and each.ndim for each in tensors.values())
    for name, tensor in {**tensors, "out": call.options["out"]}.items():
        if isinstance(tensor, Tensor) and (has_cpu_data or not tensor.is_meta):
            check_device(name, tensor)


def _fixed(option: Any) -> Any:
    """Replace symbolic options, such as an axis under dynamic=True, with their current values."""
    if isinstance(option, tuple):
        return tuple(map(_fixed, option))
    return operator.index(option) if isinstance(option, torch.SymInt) else option


def _placeholders(call: Call) -> graphs.Placeholders:
    return {
        name: Placeholder(tuple(value.shape), numpy_dtype_of(name, value))
        if isinstance(value, Tensor)
        else placeholder_of_symbol(value)
        for name, value in call.operands.items()
        if isinstance(value, (Tensor, *SYMBOLS))
    }


def _as_tensor(value: Any) -> Tensor:
    if isinstance(value, Tensor):
        return value
    if isinstance(value, SYMBOLS):
        # Multiplying is one of the few uses of a symbolic float that do not specialise the graph.
        dtype = torch.float64 if isinstance(value, torch.SymFloat) else torch.int64
        return torch.ones((), dtype=dtype, device="cpu").mul(value)
    array = np.array(value, np.asarray(value).dtype.type)
    if array.dtype.isbuiltin != 1:  # One of ml_dtypes' types, which torch.tensor does not know.
        return to_tensor(array)
    # PyTorch 2.4's export would store what torch.from_numpy makes as a fake tensor.
    return torch.tensor(array, device="cpu")


def _stack(items: list[Any]) -> Tensor:
    tensors = [*map(_as_tensor, items)]
    dtype = tensors[0].dtype if len({each.dtype for each in tensors}) == 1 else torch.float64
    return torch.stack([each.to(device_of(tensors), dtype) for each in tensors])


_PYTORCH = graphs.Framework(_placeholders, torch.broadcast_shapes, _stack)
