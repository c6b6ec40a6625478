"""What torch.compile traces in place of an operator. This code must itself be traceable."""

# torch.compiler has no annotations.
# mypy: allow-untyped-calls

from typing import Any

import numpy as np
import torch
import torch._dynamo
from ml_dtypes import bfloat16

from .. import graphs
from ..compiler import break_graph, never_compiled
from .registration import OPERATORS

# torch.compile cannot store a class as an argument in its graph, so a `dtype` that is one of these
# is replaced by its name.
_DTYPES_OF_CLASSES = ((bfloat16, "bfloat16"), (bool, "bool"), (int, "int64"), (float, "float64"))


def add_to_graph(name: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """Add a call to the graph, or else break the graph for it, which fullgraph=True refuses."""
    args, kwargs = tuple(map(_listed, args)), {key: _listed(each) for key, each in kwargs.items()}
    operator = OPERATORS[name]
    size = {**dict(zip(operator.names, args)), **kwargs}.get(operator.size)  # noqa: B905
    reason = graphs.obstacle(operator, kwargs.get("out"), isinstance(size, int))
    tensors = _tensors_in([*args, *kwargs.values()])
    if reason is None and not tensors:
        reason = f"{name} was given no tensor; pass one, or call it outside the compiled function"
    if reason is None:
        for kind, dtype in _DTYPES_OF_CLASSES:
            if kwargs.get("dtype") is kind:
                kwargs["dtype"] = dtype
        if torch.is_grad_enabled() and any(tensor.requires_grad for tensor in tensors):
            args, kwargs = _copied(args), {key: _copied(each) for key, each in kwargs.items()}
        return _call_in_graph(name, *args, **kwargs)
    break_graph(reason)
    return _call_outside_graph(name, *args, **kwargs)


def _listed(value: Any) -> Any:
    return list(value) if isinstance(value, torch.nn.ParameterList) else value


def _tensors_in(value: Any) -> list[torch.Tensor]:
    if isinstance(value, (list, tuple)):
        return [tensor for item in value for tensor in _tensors_in(item)]
    return [value] if isinstance(value, torch.Tensor) else []


def _copied(value: Any) -> Any:
    """Copy NumPy arrays, since autograd cannot see a change to one before the backward pass."""
    if isinstance(value, (list, tuple)):
        return type(value)([_copied(item) for item in value])
    is_array = isinstance(value, np.ndarray)
    return torch.ops.ascend_ops.copy(torch.from_numpy(value)) if is_array else value


def _call(name: str, /, *args: Any, **kwargs: Any) -> Any:
    return OPERATORS[name].function(*args, **kwargs)


# torch.compile runs `_call` on fake tensors, which the adapter sends to the registered operator.
_call_in_graph = torch.compiler.allow_in_graph(_call)
_call_outside_graph = never_compiled(lambda *args, **kwargs: _call(*args, **kwargs))
