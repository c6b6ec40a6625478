"""Views of tensors as NumPy arrays and back."""

from typing import Any, NoReturn

import numpy as np
import torch
from ml_dtypes import bfloat16, float8_e4m3fn, float8_e5m2
from numpy.typing import NDArray

from ..call import Call

# PyTorch does not hand these dtypes to NumPy, so they cross as integers of the same size.
_CROSSINGS = {
    torch.bfloat16: (torch.int16, np.dtype(bfloat16)),
    torch.float8_e4m3fn: (torch.int8, np.dtype(float8_e4m3fn)),
    torch.float8_e5m2: (torch.int8, np.dtype(float8_e5m2)),
}
_RETURNS = {
    ours.type: (np.dtype(f"i{ours.itemsize}"), theirs) for theirs, (_, ours) in _CROSSINGS.items()
}
_OTHER_NAMES = "bool int8 int16 int32 int64 uint8 uint16 uint32 uint64 float16 float32 float64"
NUMPY_DTYPES: dict[torch.dtype, np.dtype[Any]] = {
    **{theirs: ours for theirs, (_, ours) in _CROSSINGS.items()},
    **{getattr(torch, name): np.dtype(name) for name in _OTHER_NAMES.split()},
}


class UnreadableTensorError(TypeError):
    """A tensor cannot be viewed. If it is being traced, the registered operator can take it."""


def to_numpy(name: str, tensor: torch.Tensor) -> NDArray[Any]:
    """View a tensor's memory. Only one whose negation is still pending is copied."""
    if not tensor.is_cpu:
        refuse_device(name, tensor)
    try:
        if crossing := _CROSSINGS.get(tensor.dtype):
            integer, dtype = crossing
            resolved = tensor.resolve_neg() if tensor.is_neg() else tensor
            view: NDArray[Any] = resolved.view(integer).numpy().view(dtype)
        else:
            view = tensor.numpy(force=True)
    except (TypeError, RuntimeError) as error:
        raise _unreadable(name, tensor) from error
    # Under torch.func.functionalize a tensor has no memory, and the view is of a new, unfilled
    # buffer.
    if not tensor.data_ptr() and view.size:
        raise _unreadable(name, tensor)
    return view


def refuse_device(name: str, tensor: torch.Tensor) -> NoReturn:
    raise UnreadableTensorError(
        f"{name} must be on the CPU; got a tensor on device '{tensor.device}'"
    )


def numpy_dtype_of(name: str, tensor: torch.Tensor) -> np.dtype[Any]:
    """Check a tensor's dtype and layout without touching its memory, and return NumPy's dtype."""
    if tensor.dtype not in NUMPY_DTYPES or tensor.layout is not torch.strided or tensor.is_nested:
        raise _unreadable(name, tensor)
    return NUMPY_DTYPES[tensor.dtype]


def _unreadable(name: str, tensor: torch.Tensor) -> TypeError:
    return UnreadableTensorError(
        f"{name} must be a dense tensor, with memory of its own, of a bool, integer, 16- to "
        "64-bit float, float8_e4m3fn or float8_e5m2 dtype; "
        f"got {tensor.dtype} with layout {tensor.layout}"
    )


def to_tensor(result: NDArray[Any] | np.generic) -> torch.Tensor:
    array = np.asarray(result)
    if crossing := _RETURNS.get(array.dtype.type):
        integer, dtype = crossing
        return torch.from_numpy(array.view(integer)).view(dtype)
    return torch.from_numpy(array)


def to_torch_dtype(dtype: np.dtype[Any]) -> torch.dtype:
    return next(theirs for theirs, ours in NUMPY_DTYPES.items() if ours == dtype)


def with_numpy_dtype(call: Call) -> Call:
    """Translate the result's dtype. The float8 types are for inputs only."""
    dtype = call.options["dtype"]
    if type(dtype) is not torch.dtype:
        return call
    if dtype not in NUMPY_DTYPES or (dtype.is_floating_point and dtype.itemsize == 1):
        raise TypeError(f"dtype must be a bool, integer or 16- to 64-bit float dtype; got {dtype}")
    return call.with_options(dtype=NUMPY_DTYPES[dtype])
