"""Arrays give the same bits at every address. native/machine_code.py seeks the same fault."""

import numpy as np
import pytest

from ascend_ops import eltwise, kl_div, one_hot
from tests.support.arrays import each_float, uniform
from tests.support.catalogue import PATHS

WIDEST_VECTOR = 64  # bytes


def at_offset(array, offset):
    """Copy `array` to `offset` bytes past a multiple of the widest vector."""
    memory = np.empty(array.nbytes + 2 * WIDEST_VECTOR, np.uint8)
    start = -memory.ctypes.data % WIDEST_VECTOR + offset
    copy = np.ndarray(array.shape, array.dtype, memory, start)
    copy[...] = array
    return copy


@each_float
@pytest.mark.parametrize("shape", [(67, 3), (5, 128), (19, 83)], ids=str)
def test_every_call_at_every_offset(isa, dtype, shape):
    for name, case in PATHS.items():
        arrays = case.arrays(dtype, shape)
        expected = np.asarray(case(*arrays))
        for offset in range(WIDEST_VECTOR):
            placed = (at_offset(array, offset) for array in arrays)
            # An odd factor takes `out` through every offset too, out of step with the inputs.
            out = at_offset(np.zeros_like(expected), offset * 5 % WIDEST_VECTOR)
            assert case(*placed, out=out).tobytes() == expected.tobytes(), (name, offset)


@pytest.mark.parametrize("dtype", ["u1", "f2", "f4", "f8"])
@pytest.mark.parametrize("axis", [0, -1])
def test_one_hot_rows_of_every_length_at_every_offset(isa, dtype, axis):
    for depth in range(1, 136 // np.dtype(dtype).itemsize):
        for x in np.arange(100) % depth, np.arange(100) % (depth + 2) - 1:
            expected = np.moveaxis(x[:, None] == np.arange(depth), -1, axis).astype(dtype)
            for offset in range(WIDEST_VECTOR):
                out = at_offset(np.full_like(expected, 7), offset)
                one_hot(at_offset(x, offset), depth, axis=axis, out=out)
                assert out.tobytes() == expected.tobytes(), (depth, offset)


@each_float
def test_stores_that_may_go_past_the_caches_at_every_offset(isa, dtype):
    """Streamed stores need 16 bytes of alignment, and only calls of 32 MiB use them."""
    row = uniform(1024, dtype)
    rows = np.broadcast_to(row, ((33 << 20) // row.nbytes, row.size))
    memory = np.zeros(rows.nbytes + WIDEST_VECTOR, np.uint8)
    calls = [
        lambda x, **out: eltwise([x, x], **out),
        lambda x, **out: eltwise([x, x], "max", **out),
        lambda x, **out: kl_div(x, row, "none", **out),
    ]
    for offset in range(17):
        out = np.ndarray(rows.shape, dtype, memory, -memory.ctypes.data % 16 + offset)
        for call in calls:
            assert np.all(call(rows, out=out).view("u8") == call(row).view("u8")), offset
