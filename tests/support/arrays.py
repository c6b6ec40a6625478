"""The dtypes, sizes, values and memory layouts that the operator tests draw on."""

import ml_dtypes
import numpy as np
import pytest

from ascend_ops import bfloat16

HALVES = [bfloat16, np.float16]
WORKING = [np.float32, np.float64]
FLOATS = HALVES + WORKING
INTEGERS = [np.int8, np.uint8, np.int16, np.uint16, np.int32, np.uint32, np.int64, np.uint64]

each_half = pytest.mark.parametrize("dtype", HALVES)
each_working = pytest.mark.parametrize("dtype", WORKING)
each_float = pytest.mark.parametrize("dtype", FLOATS)

# Every length up to two batches of the widest vectors, then both sides of each tile and task size.
SHORT_LENGTHS = range(131)
LONG_LENGTHS = [2**power + step for power in range(8, 18) for step in (-1, 0, 1)]
LENGTHS = [*SHORT_LENGTHS, *LONG_LENGTHS]

IS_NUMPY_1 = np.__version__.startswith("1.")
MOST_AXES = 32 if IS_NUMPY_1 else 64


def uniform(shape, dtype=np.float64, seed=0):
    """Values inside (0, 1), which every float operator accepts in any position."""
    return np.random.default_rng(seed).uniform(0.01, 0.99, shape).astype(dtype)


def normal(shape, dtype=np.float64, seed=0, scale=1.0):
    return np.random.default_rng(seed).normal(0, scale, shape).astype(dtype)


def coin_flips(shape, seed=0):
    return np.asarray(np.random.default_rng(seed).random(shape) < 0.5)


def kl_inputs(shape, dtype, log_target=False):
    """Log-probabilities and a target, each row a distribution."""
    logits = (normal(shape, seed=seed) for seed in (1, 2))
    x, target = (each - np.log(np.exp(each).sum(-1, keepdims=True)) for each in logits)
    return x.astype(dtype), (target if log_target else np.exp(target)).astype(dtype)


def special_values(dtype):
    info = ml_dtypes.finfo(dtype)
    magnitudes = [0, float(info.smallest_subnormal), float(info.smallest_normal), 0.5, 1, 3, np.inf]
    return np.array([np.nan, *magnitudes, *(-float(m) for m in magnitudes)]).astype(dtype)


def widened(arrays, dtype):
    """Convert those of the arrays that hold floats."""
    return [each if each.dtype.kind in "biu" else each.astype(dtype) for each in arrays]


def from_bits(bits, dtype):
    return np.asarray(bits).astype(f"u{np.dtype(dtype).itemsize}").view(dtype)


def to_bits(values):
    return values.view(f"u{values.itemsize}")


def neighbours(centres, count, dtype):
    """Each positive centre with the `count` values of the dtype on either side of it."""
    bits = to_bits(np.array(centres, dtype).ravel()).astype(np.int64)
    return from_bits(np.maximum(bits[:, None] + np.arange(-count, count + 1), 0).ravel(), dtype)


def _placed(values, view):
    view[...] = values
    return view


def _every_other(values):
    wide = np.zeros([2 * n for n in values.shape], values.dtype)
    return _placed(values, wide[(*[slice(None, None, 2)] * values.ndim, ...)])


def _padded_rows(values):
    wide = np.zeros([n + 3 for n in values.shape], values.dtype)
    return _placed(values, wide[(*(slice(1, n + 1) for n in values.shape), ...)])


def _reversed(values):
    backwards = (*[slice(None, None, -1)] * values.ndim, ...)
    return _placed(values, np.empty_like(values, order="C")[backwards])


def _rotated_axes(values):
    order = np.roll(np.arange(values.ndim), 1)
    return values.transpose(order).copy().transpose(np.argsort(order))


def _unaligned(values):
    buffer = np.zeros(values.nbytes + 1, np.uint8)
    return _placed(values, np.ndarray(values.shape, values.dtype, buffer, offset=1))


def _record_field(values):
    records = np.zeros(values.shape, [("tag", np.uint8), ("value", values.dtype)])
    return _placed(values, records["value"])


def _byte_swapped(values):
    return values.astype(values.dtype.newbyteorder())


# Each gives a new, writable array with the same shape and values.
LAYOUTS = {
    "contiguous": lambda values: values.copy(order="C"),
    "fortran": lambda values: values.copy(order="F"),
    "rotated_axes": _rotated_axes,
    "every_other": _every_other,
    "padded_rows": _padded_rows,
    "reversed": _reversed,
    "unaligned": _unaligned,
    "record_field": _record_field,
    "byte_swapped": _byte_swapped,
    "byte_swapped_fortran": lambda values: _byte_swapped(values.copy(order="F")),
}
each_layout = pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
