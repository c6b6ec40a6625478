"""One call down each main path of every operator, for tests of the runtime and of faults."""

from typing import NamedTuple

import numpy as np

from ascend_ops import kl_div, kl_div_with_logits, one_hot
from tests import arrays, calls

FLOAT_DTYPES = [np.dtype(dtype) for dtype in arrays.FLOATS]
THREADED_SHAPE = (251, 523)  # large enough for every operator to use the pool


class Operands(NamedTuple):
    x: np.ndarray
    y: np.ndarray
    mask: np.ndarray
    index: np.ndarray


def operands(shape, dtype=np.float32, seed=0):
    """Make arrays that are valid for every entry of CALLS."""
    rng = np.random.default_rng(seed)
    x, y = rng.uniform(0.01, 0.99, (2, *shape)).astype(dtype)
    # An index as wide as the floats, so that a sweep over dtypes covers every index width too.
    index = rng.integers(0, 3, shape, {"bfloat16": "u1"}.get(x.dtype.name, f"i{x.itemsize}"))
    return Operands(x, y, rng.random(shape) < 0.7, index)


def on_operands(call):
    return lambda a, **options: call(a.x, a.y, **options)


CALLS = {name: on_operands(call) for name, call in calls.CALLS.items()} | {
    "kl_div_masked": lambda a, **options: kl_div(a.x, a.y, axis=-1, where=a.mask, **options),
    "logits_masked": lambda a, **options: kl_div_with_logits(
        a.x, a.y, axis=0, where=a.mask[0], **options
    ),
    "one_hot_last": lambda a, **options: one_hot(a.index, dtype=a.x.dtype, **options),
    "one_hot_first": lambda a, **options: one_hot(a.index, 3, 5, 2, 0, dtype=a.x.dtype, **options),
}


def results(inputs):
    """Make every call, and return the results' bytes."""
    return {name: call(inputs).tobytes() for name, call in CALLS.items()}


def differing(actual, expected):
    """Name the calls on which two sets of results disagree."""
    return [name for name in CALLS if actual[name] != expected[name]]
