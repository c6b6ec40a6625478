"""Views of tensors as NumPy arrays and back."""

import contextlib
from typing import Any

import numpy as np
import torch
from ml_dtypes import bfloat16, float8_e4m3fn, float8_e5m2
from numpy.typing import NDArray

# PyTorch does not hand these dtypes to NumPy, so they cross as integers of the same size.
_CROSSINGS = {
    torch.bfloat16: (torch.int16, np.dtype(bfloat16)),
    torch.float8_e4m3fn: (torch.int8, np.dtype(float8_e4m3fn)),
    torch.float8_e5m2: (torch.int8, np.dtype(float8_e5m2)),
}
_RETURNS = {
    ours.type: (np.dtype(f"i{ours.itemsize}"), theirs) for theirs, (_, ours) in _CROSSINGS.items()
}


def to_numpy(name: str, tensor: torch.Tensor) -> NDArray[Any]:
    """View a tensor's memory. Only one whose negation is still pending is copied."""
    if not tensor.is_cpu:
        raise TypeError(f"{name} must be on the CPU; got a tensor on device '{tensor.device}'")
    try:
        if crossing := _CROSSINGS.get(tensor.dtype):
            integer, dtype = crossing
            resolved = tensor.resolve_neg() if tensor.is_neg() else tensor
            view: NDArray[Any] = resolved.view(integer).numpy().view(dtype)
            return view
        return tensor.numpy(force=True)
    except (TypeError, RuntimeError) as error:
        raise TypeError(
            f"{name} must be a dense tensor, with memory of its own, of a bool, integer, 16- to "
            "64-bit float, float8_e4m3fn or float8_e5m2 dtype; "
            f"got {tensor.dtype} with layout {tensor.layout}"
        ) from error


def to_tensor(result: NDArray[Any] | np.generic) -> torch.Tensor:
    array = np.asarray(result)
    if crossing := _RETURNS.get(array.dtype.type):
        integer, dtype = crossing
        return torch.from_numpy(array.view(integer)).view(dtype)
    return torch.from_numpy(array)


def to_numpy_dtype(dtype: torch.dtype) -> np.dtype[Any]:
    """Translate a result's dtype. The float8 types are for inputs only."""
    if dtype.itemsize > 1 or not dtype.is_floating_point:
        with contextlib.suppress(TypeError):
            return to_numpy("dtype", torch.empty(0, dtype=dtype, device="cpu")).dtype
    raise TypeError(f"dtype must be a bool, integer or 16- to 64-bit float dtype; got {dtype}")
