"""PyTorch: views tensors that have memory, and passes others to a registered operator."""

import torch

if tuple(map(int, torch.__version__.split(".")[:2])) < (2, 4):
    raise ImportError(
        f"ascend_ops needs PyTorch 2.4 or later to take tensors; found {torch.__version__}. "
        "Upgrade it, or pass NumPy arrays"
    )

from . import registration  # noqa: F401 (importing it registers)
from .eager import ADAPTER

__all__ = ["ADAPTER"]
