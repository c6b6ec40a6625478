"""Computes the registered operators on CPU tensors."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from ..._ascend_ops import summarise
from ..._core.call import Call
from ..._core.description import Role
from ..graphs import summary_size
from . import shapes
from .node import Node, chosen
from .views import to_numpy, to_tensor, with_numpy_dtype

Index = tuple[int, ...]

_SAMPLES = 256
# A summary holds the forward pass's row statistics, and its seal is its hash (see `_seal`). The
# backward pass computes the statistics again unless it finds their seal among these recent ones.
_recent_seals: list[int | None] = [None] * 4096


def forward(node: Node, tensors: Sequence[Tensor]) -> tuple[Tensor, Tensor]:
    if node.batch_ndim:
        return _forward_batch(node, tensors)
    arrays = _views(node, tensors)
    call = _on_arrays(node, arrays)
    result, summary = summarise(call.operator.function, call.values())
    plan = call.plan()
    if summary is None:
        summary = np.zeros(summary_size(plan, plan.shape))
    else:
        seal = _seal(summary, arrays)
        _recent_seals[seal % len(_recent_seals)] = seal
    model = shapes.model_of_result(node.with_operands(tensors), plan)
    return _as_promised(to_tensor(result), model), to_tensor(summary)


def backward(
    node: Node, upstream: Tensor, summary: Tensor, wanted: int, tensors: Sequence[Tensor]
) -> list[Tensor]:
    if node.batch_ndim:
        return _backward_batch(node, upstream, wanted, tensors)
    view, kept = to_numpy("the gradient", upstream), to_numpy("summary", summary)
    arrays = _views(node, tensors)
    is_intact = kept.size > 0 and _is_recent(_seal(kept, arrays))
    names = tuple(chosen(wanted, [*node.call.operands]))
    found = _on_arrays(node, arrays).gradients(view, names, kept if is_intact else None)
    # PyTorch forbids an operator to return one of its inputs, so `upstream` is cloned.
    return [
        _as_promised(upstream.clone() if each is view else to_tensor(each).to(model.dtype), model)
        for each, model in zip(found, chosen(wanted, tensors), strict=True)
    ]


def _seal(summary: NDArray[Any], arrays: Sequence[NDArray[Any]]) -> int:
    """Hash a summary together with a sample of the arrays that it was made from.

    A saved-tensor hook may round either between the passes, and a graph gives no other sign of it.
    """
    # The step is odd, so that rows of an even length are not all sampled in the same columns.
    samples = [array.flat[:: array.size // _SAMPLES | 1] for array in arrays]
    return hash(tuple(each.tobytes() for each in (summary, *samples)))


def _is_recent(seal: int) -> bool:
    return _recent_seals[seal % len(_recent_seals)] == seal


def _views(node: Node, tensors: Sequence[Tensor]) -> list[NDArray[Any]]:
    return [*map(to_numpy, node.call.operands, tensors)]


def _on_arrays(node: Node, arrays: Sequence[NDArray[Any]]) -> Call:
    operands = [each.item() if node.is_weak(place) else each for place, each in enumerate(arrays)]
    return with_numpy_dtype(node.with_operands(operands))


def _as_promised(output: Tensor, model: Tensor | None) -> Tensor:
    """Give `output` the strides that shapes.py declares, which compiled code relies on.

    The extension nearly always gives those strides, so a copy is rare.
    """
    if output.is_contiguous() and (model is None or model.is_contiguous()):
        return output
    promise = shapes.empty_in_order_of(model, output.shape, output.dtype, "meta")
    if promise.stride() == output.stride():
        return output
    return torch.empty_like(promise, device="cpu").copy_(output)


def _forward_batch(node: Node, tensors: Sequence[Tensor]) -> tuple[Tensor, Tensor]:
    result, summary = shapes.empty_result(node, tensors)
    out = to_numpy("out", result)
    for index, call in _examples(node, tensors, out.shape[: node.batch_ndim], 0):
        call.with_options(out=_at(out, index)).run()
    return result, summary


def _backward_batch(
    node: Node, upstream: Tensor, wanted: int, tensors: Sequence[Tensor]
) -> list[Tensor]:
    results = shapes.empty_gradients(node, upstream, wanted, tensors)
    names = tuple(chosen(wanted, [*node.call.operands]))
    batch = shapes.batch_shape(node, [upstream, *tensors])
    view = _for_each_example(to_numpy("the gradient", upstream), batch)
    for index, call in _examples(node, tensors, batch, wanted):
        for result, each in zip(results, call.gradients(_at(view, index), names), strict=True):
            _at(to_numpy("the gradient", result), index)[...] = each
    return results


def _at(array: NDArray[Any], index: Index) -> NDArray[Any]:
    """View one example. The ellipsis keeps even a single element an array."""
    key: Any = (*index, ...)
    return np.asarray(array[key])


def _for_each_example(array: NDArray[Any], batch: Index) -> NDArray[Any]:
    return np.broadcast_to(array, batch + array.shape[len(batch) :])


def _examples(
    node: Node, tensors: Sequence[Tensor], batch: Index, wanted: int
) -> Iterator[tuple[Index, Call]]:
    """Yield each vmap example's index and call, or one joint call if that gives the same bits."""
    arrays = [_for_each_example(each, batch) for each in _views(node, tensors)]
    if all(batch) and _can_join(node, tensors, wanted):
        yield (), _joined(node, arrays)
        return
    for index in np.ndindex(batch):
        yield index, _on_arrays(node, [_at(each, index) for each in arrays])


def _can_join(node: Node, tensors: Sequence[Tensor], wanted: int) -> bool:
    """Tell whether one call can serve the whole batch.

    It cannot if a parameter or a Python number differs between examples, or needs a gradient.
    """
    return shapes.forecast(node, tensors).plan.joins_examples and all(
        tensor.shape[: node.batch_ndim].numel() == 1 and not wanted >> place & 1
        for place, (name, tensor) in enumerate(zip(node.call.operands, tensors, strict=True))
        if node.call.is_parameter(name) or node.is_weak(place)
    )


def _joined(node: Node, arrays: Sequence[NDArray[Any]]) -> Call:
    first = (0,) * node.batch_ndim
    call = _on_arrays(
        node,
        [
            _at(each, first) if node.call.is_parameter(name) or node.is_weak(place) else each
            for place, (name, each) in enumerate(zip(node.call.operands, arrays, strict=True))
        ],
    )
    axes = {name: call.options[name] for name in call.operator.named(Role.AXIS)}
    return call.with_options(
        **{name: axis + node.batch_ndim for name, axis in axes.items() if axis >= 0}
    )
