"""The catalogue's arrays as PyTorch tensors."""

import numpy as np
import pytest

from tests.support.cases import SHAPE


def tensor(array):
    torch = pytest.importorskip("torch")
    return torch.tensor(array.astype(float)).to(getattr(torch, array.dtype.name))


def tensors_of(case, dtype=np.float32, shape=SHAPE, seed=0):
    arrays = enumerate(case.arrays(dtype, shape, seed))
    return [tensor(each).requires_grad_(place in case.learned) for place, each in arrays]
