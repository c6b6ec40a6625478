"""No operator touches a byte outside its arrays, however they lie in memory."""

import functools
import mmap
import signal

import numpy as np
import pytest

from tests.support.arrays import each_float
from tests.support.catalogue import PATHS
from tests.support.memory import guarded_bytes
from tests.support.processes import IS_WINDOWS, linux_only, run_python
from tests.support.workloads import THREADED_SHAPE

LENGTHS = [*range(1, 35), 63, 64, 65, 127, 129, 255, 257, 511, 513, 1023, 1025, 2049, 4097]
SHAPES = [(1, n) for n in LENGTHS] + [(n, 3) for n in LENGTHS[::3]] + [(3, 17), (5, 67), (17, 33)]


def guarded(array, edge, step):
    """Copy `array` to guarded memory, with its elements `step` apart."""
    span = (array.size - 1) * abs(step) + 1
    copy = guarded_bytes(span * array.itemsize, edge).view(array.dtype)[::step].reshape(array.shape)
    copy[...] = array
    return copy


def spread(array, axis):
    """Copy `array` to sparse memory, with neighbours along `axis` over 2^31 elements apart."""
    if array.ndim == 0:
        return array
    far = (2**31 + 2**12) * array.itemsize
    strides = list(array.strides)
    strides[axis] = far
    no_reserve = 0x4000  # MAP_NORESERVE, which mmap names only from Python 3.13
    memory = mmap.mmap(-1, far * array.shape[axis], mmap.MAP_PRIVATE | no_reserve)
    copy = np.ndarray(array.shape, array.dtype, memory, strides=strides)
    copy[...] = array
    return copy


def assert_placement_changes_nothing(shape, dtype, place):
    for name, case in PATHS.items():
        arrays = case.arrays(dtype, shape)
        expected = np.asarray(case(*arrays))
        actual = case(*map(place, arrays), out=place(np.full_like(expected, 77)))
        if actual.tobytes() == expected.tobytes():
            continue
        # A reduction's last bits may depend on strides. A misplaced element changes far more.
        np.testing.assert_allclose(
            actual.astype(float),
            expected.astype(float),
            rtol=2**-7 if expected.itemsize == 2 else 1e-4,
            atol=1e-5,
            err_msg=f"{name} at {shape}",
        )


@pytest.mark.uninstrumented
@pytest.mark.parametrize(("edge", "offset"), [("start", -1), ("end", 10)])
def test_the_guard_pages_do_fault(edge, offset):
    process = run_python(
        f"from tests.support.memory import *; data = guarded_bytes(10, {edge!r});"
        f"ctypes.string_at(data.ctypes.data + {offset}, 1)"
    )
    if IS_WINDOWS:
        assert "access violation" in process.stderr
    else:
        assert -process.returncode in (signal.SIGSEGV, signal.SIGBUS)


@each_float
@pytest.mark.parametrize("edge", ["start", "end"])
@pytest.mark.parametrize("step", [1, -1, 2])
def test_arrays_beside_a_protected_page(isa, dtype, edge, step):
    place = functools.partial(guarded, edge=edge, step=step)
    for shape in SHAPES if step == 1 else SHAPES[::5]:
        assert_placement_changes_nothing(shape, dtype, place)


@pytest.mark.parametrize("edge", ["start", "end"])
def test_threaded_calls_beside_a_protected_page(edge, threads):
    threads(3)
    place = functools.partial(guarded, edge=edge, step=1)
    assert_placement_changes_nothing(THREADED_SHAPE, np.float32, place)


@linux_only
@each_float
@pytest.mark.parametrize("axis", [0, -1])
def test_offsets_past_two_to_the_31(dtype, axis):
    assert_placement_changes_nothing((3, 3), dtype, functools.partial(spread, axis=axis))
