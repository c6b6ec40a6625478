"""Views of tensors as NumPy arrays and back. bfloat16, which neither side hands over, as int16."""

from typing import Any

import numpy as np
import torch
from ml_dtypes import bfloat16
from numpy.typing import NDArray


def to_numpy(name: str, tensor: torch.Tensor) -> NDArray[Any]:
    """View a tensor's memory. Only one whose negation is still pending is copied."""
    if not tensor.is_cpu:
        raise TypeError(f"{name} must be on the CPU; got a tensor on device '{tensor.device}'")
    try:
        if tensor.dtype == torch.bfloat16:
            bits = tensor.resolve_neg().view(torch.int16).numpy()
            return np.asarray(bits.view(bfloat16))
        return tensor.numpy(force=True)
    except (TypeError, RuntimeError) as error:
        raise TypeError(
            f"{name} must be a dense tensor, with memory of its own, of a bool, integer or 16- to "
            f"64-bit float dtype; got {tensor.dtype} with layout {tensor.layout}"
        ) from error


def to_tensor(result: NDArray[Any] | np.generic) -> torch.Tensor:
    array = np.asarray(result)
    if array.dtype == bfloat16:
        return torch.from_numpy(array.view(np.int16)).view(torch.bfloat16)
    return torch.from_numpy(array)


def to_numpy_dtype(dtype: torch.dtype) -> np.dtype[Any]:
    try:
        return to_numpy("dtype", torch.empty(0, dtype=dtype, device="cpu")).dtype
    except TypeError:
        raise TypeError(
            f"dtype must be a bool, integer or 16- to 64-bit float dtype; got {dtype}"
        ) from None
