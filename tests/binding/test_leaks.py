"""Calls, failing ones included, give back all the memory and references that they take."""

import functools
import gc
import sys
from collections import deque

import numpy as np
import pytest

from ascend_ops import (
    Reduction,
    backward,
    eltwise,
    kl_div,
    kl_div_with_logits,
    ndtri,
    one_hot,
    runtime_info,
)
from tests.support.arrays import FLOATS, coin_flips, uniform
from tests.support.catalogue import PATHS
from tests.support.memory import memory_in_use
from tests.support.processes import isolated, linux_only
from tests.support.workloads import operands

OPERANDS = operands((3, 4))
x, y = uniform((2, 3, 4), np.float32)
mask, index = coin_flips((3, 4)), np.arange(12, dtype=np.int32).reshape(3, 4) % 3
OUT, WRONG_OUT, COMPLEX = np.empty_like(x), np.empty(5), x.astype(complex)
NESTED, COEFF, AXES, SCALAR = x.tolist(), [0.5, 1.5], (0, 1), 0.375
MASKED, DEEP = np.ma.array(x, mask=mask), np.ones((1,) * 32)

BOUND = [(PATHS[name].function, *PATHS[name].bind(*arrays)) for name, arrays in OPERANDS.items()]
SUCCEEDING = [
    *(functools.partial(function, first, **others) for function, first, others in BOUND),
    runtime_info,
    lambda: ndtri(SCALAR),
    lambda: ndtri(NESTED, dtype="float16"),
    lambda: ndtri(index),
    lambda: ndtri(OUT[::-1], out=OUT),
    lambda: kl_div(SCALAR, y, Reduction.SUM, axis=AXES, keepdims=True, dtype=np.float64),
    lambda: eltwise(x),
    lambda: eltwise([DEEP] * 3, broadcast=True),
    lambda: eltwise(deque([x, y])),
    lambda: backward(eltwise, y, [x, NESTED], coeff=COEFF, wrt=["inputs", "coeff"]),
    lambda: backward(eltwise, SCALAR, x, "max"),
    lambda: eltwise([x, NESTED], coeff=COEFF, out=OUT),
    lambda: one_hot(index, index[:1, 0], SCALAR, x[0, 0], ignore_index=1, out_of_range="wrap"),
    lambda: kl_div_with_logits(NESTED, y[0], "sum", temperature=SCALAR),
]
# Each fails late, when the arguments before the bad one have been converted.
FAILING = [
    (TypeError, lambda: ndtri(COMPLEX)),
    (ValueError, lambda: ndtri(NESTED, out=WRONG_OUT)),
    (TypeError, lambda: ndtri(x, dtype=np.float64, out=OUT)),
    (TypeError, lambda: kl_div(NESTED, MASKED)),
    (ValueError, lambda: kl_div(NESTED, WRONG_OUT)),
    (ValueError, lambda: kl_div(x, y, "median")),
    (ValueError, lambda: kl_div(x, NESTED, where=y)),
    (ValueError, lambda: backward(eltwise, WRONG_OUT, [x, NESTED], coeff=COEFF, wrt="coeff")),
    (np.exceptions.AxisError, lambda: kl_div(x, y, axis=(0, 2), where=mask)),
    (ValueError, lambda: eltwise([x, NESTED, WRONG_OUT])),
    (ValueError, lambda: eltwise([x, y, x], coeff=COEFF)),
    (TypeError, lambda: eltwise([x, y], coeff=[SCALAR, "two"])),
    (ValueError, lambda: one_hot(index, 1, out_of_range="raise")),
    (ValueError, lambda: one_hot(index, 3, SCALAR, dtype=np.int32)),
    (MemoryError, lambda: one_hot(index, 2**62)),
    (ValueError, lambda: kl_div_with_logits(NESTED, y, temperature=0.0)),
    (ValueError, lambda: kl_div_with_logits(x, y, where=mask)),
]
SHARED = [x, y, mask, index, OUT, WRONG_OUT, COMPLEX, NESTED, COEFF, AXES, SCALAR, MASKED, DEEP]
SHARED += [Reduction.SUM, NotImplemented, *(a for arrays in OPERANDS.values() for a in arrays)]
DTYPES = [*map(np.dtype, FLOATS), mask.dtype, index.dtype, np.dtype(np.int64), COMPLEX.dtype]


def call_everything(rounds):
    for _ in range(rounds):
        for call in SUCCEEDING:
            call()
        for error, call in FAILING:
            try:
                call()
            except error:
                continue
            raise AssertionError(f"line {call.__code__.co_firstlineno} did not raise")
    gc.collect()


def references_to(item):
    """Count an immortal object as 0. Its count drifts, harmlessly, under code built for 3.11."""
    count = sys.getrefcount(item)
    return count if count < 2**30 else 0


def reference_counts():
    return [references_to(item) for item in SHARED + DTYPES]


@linux_only
@pytest.mark.memory
@isolated
def test_a_million_calls_leak_nothing():
    rounds = 1 + 10**6 // len(SUCCEEDING + FAILING)
    call_everything(1000)  # fills the interpreter's and NumPy's caches
    references, nones = reference_counts(), references_to(None)
    blocks, resident = sys.getallocatedblocks(), memory_in_use("VmRSS")

    call_everything(rounds)

    # One object, or one 16-byte malloc, lost by any one call in each round would exceed these.
    assert (lost := sys.getallocatedblocks() - blocks) < rounds // 10, f"{lost} objects"
    assert (lost := memory_in_use("VmRSS") - resident) < rounds * 16, f"{lost} bytes"
    assert abs(references_to(None) - nones) < rounds // 10
    assert reference_counts() == references, (references, reference_counts())
