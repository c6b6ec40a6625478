"""Seeded input arrays, shared by the rows of one dtype and size."""

from collections.abc import Callable
from functools import cache

import ml_dtypes  # noqa: F401  (teaches NumPy the name "bfloat16")
import numpy as np

from .rows import Array

CLASSES = 256
"""Probabilities are near 1 / CLASSES, so that a float16 sum of 2^24 KL terms stays finite."""

# Large inputs repeat a random block of this length. It is too long for a branch predictor to learn,
# and odd, so that a result computed from the wrong tile fails the check.
_PERIOD = 2**20 + 7
_CACHE_LINE = 64


def _tails(rng: np.random.Generator) -> Array:
    upper = 1 - 10 ** rng.uniform(-7, -3, _PERIOD)
    return np.where(rng.random(_PERIOD) < 0.5, 10 ** rng.uniform(-30, -3, _PERIOD), upper)


def _probabilities(rng: np.random.Generator) -> Array:
    return rng.uniform(0.25, 1.75, _PERIOD) / CLASSES


def _half_of_them(rng: np.random.Generator, value: float) -> Array:
    return np.where(rng.random(_PERIOD) < 0.5, value, _probabilities(rng))


_DISTRIBUTIONS: dict[str, Callable[[np.random.Generator], Array]] = {
    "uniform": lambda rng: rng.random(_PERIOD),
    "inside": lambda rng: rng.uniform(0.005, 0.995, _PERIOD),  # no half type rounds it to 0 or 1
    "tails": _tails,
    "normal": lambda rng: rng.normal(size=_PERIOD),
    "wide": lambda rng: rng.uniform(-12, 12, _PERIOD),
    "log-uniform": lambda rng: np.log(rng.uniform(1e-7, 1 - 1e-7, _PERIOD)),
    "log-tails": lambda rng: -(10 ** rng.uniform(-8, 6, _PERIOD)),
    "probabilities": _probabilities,
    "log-probabilities": lambda rng: np.log(_probabilities(rng)),
    "half zero": lambda rng: _half_of_them(rng, 0.0),
    "half subnormal in float32": lambda rng: _half_of_them(rng, 1e-40),
    "half subnormal in float64": lambda rng: _half_of_them(rng, 1e-310),
    "near one": lambda rng: rng.uniform(0.75, 1.25, _PERIOD),
    "teacher": lambda rng: rng.normal(0, 2, _PERIOD),
    "student": lambda rng: rng.normal(0, 2, _PERIOD) + rng.normal(0, 0.5, _PERIOD),
    "mask": lambda rng: rng.random(_PERIOD) < 0.8,
    "labels": lambda rng: rng.integers(2**30, size=_PERIOD),
}


@cache
def _block(distribution: str, dtype: str) -> Array:
    return _DISTRIBUTIONS[distribution](np.random.default_rng(0)).astype(dtype)


def _aligned_empty(size: int, dtype: np.dtype) -> Array:
    """Allocate on a cache line, as PyTorch does. JAX can then use the array without a copy."""
    length = size * dtype.itemsize
    raw = np.empty(length + _CACHE_LINE, np.uint8)
    start = -raw.ctypes.data % _CACHE_LINE
    return raw[start : start + length].view(dtype)


@cache
def sample(distribution: str, dtype: str, size: int, stream: int = 0) -> Array:
    """Return `size` values. Arrays of different `stream` are independent, element by element."""
    block = np.roll(_block(distribution, dtype), 4099 * stream)
    values = _aligned_empty(size, block.dtype)
    for start in range(0, size, _PERIOD):
        values[start : start + _PERIOD] = block[: size - start]
    return values
