"""Views of tensors as NumPy arrays and back."""

from typing import Any

import numpy as np
import torch
from ml_dtypes import bfloat16, float8_e4m3fn, float8_e5m2
from numpy.typing import NDArray

from ..._ascend_ops import view_memory
from ..._core.call import Call, Operand

_FROM_ML_DTYPES = (bfloat16, float8_e4m3fn, float8_e5m2)
_NAMES = "bool int8 int16 int32 int64 uint8 uint16 uint32 uint64 float16 float32 float64"
NUMPY_DTYPES: dict[torch.dtype, np.dtype[Any]] = {
    getattr(torch, dtype.name): dtype
    for dtype in map(np.dtype, [*_FROM_ML_DTYPES, *_NAMES.split()])
}
TORCH_DTYPES = {ours: theirs for theirs, ours in NUMPY_DTYPES.items()}
_PLAIN_DISPATCH = torch.Tensor.__torch_dispatch__


def has_memory(tensor: torch.Tensor) -> bool:
    """Tell whether the data can be read: not if fake, wrapped by torch.func, or freed by FSDP."""
    return (
        tensor.is_cpu
        and type(tensor).__torch_dispatch__ is _PLAIN_DISPATCH
        and torch._C._has_storage(tensor)
        and (tensor.data_ptr() != tensor.storage_offset() * tensor.itemsize or not tensor.numel())
    )


def to_numpy(name: Operand, tensor: torch.Tensor) -> NDArray[Any]:
    check_device(name, tensor)
    if not has_memory(tensor):
        raise _unreadable(name, tensor)
    return view_of(name, tensor)


def view_of(name: Operand, tensor: torch.Tensor) -> NDArray[Any]:
    """View a tensor that has memory. Only one whose negation is still pending is copied.

    `Tensor.numpy` would forbid resizing the tensor's storage for good, and FSDP resizes it.
    """
    dtype = NUMPY_DTYPES.get(tensor.dtype)
    if dtype is None or tensor.is_nested:
        raise _unreadable(name, tensor)
    if tensor.is_neg():
        tensor = tensor.detach().resolve_neg()
    return view_memory(tensor, tensor.data_ptr(), dtype, tensor.shape, tensor.stride())  # type: ignore[no-any-return]


def check_device(name: Operand, tensor: torch.Tensor) -> None:
    if not tensor.is_cpu:
        raise TypeError(f"{name} must be on the CPU; got a tensor on device '{tensor.device}'")


def numpy_dtype_of(name: Operand, tensor: torch.Tensor) -> np.dtype[Any]:
    """Check a tensor's dtype and layout without touching its memory, and return NumPy's dtype."""
    if tensor.dtype not in NUMPY_DTYPES or tensor.layout is not torch.strided or tensor.is_nested:
        raise _unreadable(name, tensor)
    return NUMPY_DTYPES[tensor.dtype]


def _unreadable(name: Operand, tensor: torch.Tensor) -> TypeError:
    return TypeError(
        f"{name} must be a dense tensor, with memory of its own, of a bool, integer, 16- to "
        "64-bit float, float8_e4m3fn or float8_e5m2 dtype; "
        f"got {tensor.dtype} with layout {tensor.layout}"
    )


def to_tensor(result: NDArray[Any] | np.generic) -> torch.Tensor:
    array = np.asarray(result)
    if array.dtype.type in _FROM_ML_DTYPES:  # PyTorch does not know them: they cross as integers.
        return torch.from_numpy(array.view(f"i{array.itemsize}")).view(TORCH_DTYPES[array.dtype])
    return torch.from_numpy(array)


def with_numpy_dtype(call: Call) -> Call:
    """Translate the result's dtype. The float8 types are for inputs only."""
    dtype = call.options["dtype"]
    if type(dtype) is not torch.dtype:
        return call
    if dtype not in NUMPY_DTYPES or (dtype.is_floating_point and dtype.itemsize == 1):
        raise TypeError(f"dtype must be a bool, integer or 16- to 64-bit float dtype; got {dtype}")
    return call.with_options(dtype=NUMPY_DTYPES[dtype])
