"""Large results are allocated and stored in ways of their own, which a caller must not notice."""

import tracemalloc

import numpy as np
import pytest

from ascend_ops import eltwise, kl_div, one_hot
from tests.support import references
from tests.support.arrays import each_working, uniform
from tests.support.checks import assert_same_bits
from tests.support.memory import MIB, memory_in_use
from tests.support.processes import linux_only

ROWS = (4099, 2053)  # of float32, a little over the 32 MiB from which results take huge pages
get_handler_name = np.empty.__self__.get_handler_name  # NumPy 2 renamed its module.


def large_ones(order="C"):
    return eltwise([np.ones(ROWS, np.uint8, order)], dtype=np.float32)


@pytest.mark.parametrize("order", "CF")
def test_a_large_result_starts_on_a_huge_page_and_owns_its_data(order):
    result = large_ones(order)
    assert result.ctypes.data % (2 * MIB) == 0
    assert result.flags.owndata
    assert result.flags[order]
    assert np.all(result == 1)


@pytest.mark.parametrize("size", [0, 5, 2**23, 2**24])
def test_a_large_result_can_be_resized(size):
    result = large_ones()
    kept = min(size, result.size)
    result.resize(size, refcheck=False)
    assert np.all(result[:kept] == 1)
    assert not result[kept:].any()


@linux_only
@pytest.mark.memory
def test_a_shrunk_result_keeps_no_huge_page():
    large_ones()
    before, kept = memory_in_use("VmSize"), []
    for _ in range(16):
        kept.append(large_ones())
        kept[-1].resize(10, refcheck=False)
    assert memory_in_use("VmSize") - before < 32 * MIB


def test_a_large_result_is_traced_until_it_is_freed():
    tracemalloc.start()
    try:
        result = large_ones()
        held = tracemalloc.get_traced_memory()[0]
        size = result.nbytes
        del result
        assert size <= held - tracemalloc.get_traced_memory()[0] < size + MIB
    finally:
        tracemalloc.stop()


def test_other_arrays_keep_the_allocator_that_they_had():
    before = get_handler_name()
    large_ones()
    with pytest.raises(MemoryError):
        one_hot([0], 2**58)
    assert get_handler_name() == before


@pytest.mark.parametrize("axis", [0, 1, 2])
@pytest.mark.parametrize(("shape", "depth"), [((1031, 1033), 9), ((83, 101), 1024)])
@pytest.mark.parametrize("off", [0, 0.25])
def test_one_hot_on_fresh_pages(shape, depth, axis, off, threads):
    x = np.random.default_rng(0).integers(-1, depth + 1, shape)
    expected = references.one_hot(x, depth, 1, off, axis)
    for count in (1, 3):
        threads(count)
        assert_same_bits(one_hot(x, depth, 1.0, off, axis), expected)


@pytest.mark.usefixtures("isa")
@each_working
@pytest.mark.parametrize("offset", [0, 8, 16])
def test_an_out_that_is_written_past_the_caches(dtype, offset):
    row = uniform(1024, dtype)
    rows = 17 * MIB // row.nbytes
    a = np.tile(row, (rows, 1))
    raw = np.zeros(a.nbytes + 256, np.uint8)
    start = -raw.ctypes.data % 64 + 64 + offset
    out = raw[start : start + a.nbytes].view(dtype).reshape(a.shape)

    kl_div(a, row, "none", out=out)
    assert np.all(out == kl_div(row, row, "none"))
    eltwise([a, np.asfortranarray(a)], out=out)
    assert np.all(out == 2 * row)
    eltwise([a.ravel()[:-3]], out=out.ravel()[:-3])
    assert np.array_equal(out.ravel(), np.append(a.ravel()[:-3], 2 * row[-3:]))
    assert not raw[:start].any()
    assert not raw[start + a.nbytes :].any()


@pytest.mark.usefixtures("isa")
@pytest.mark.parametrize(
    ("shape", "depth", "axis", "dtype", "options"),
    [
        ((1031, 1033), 9, 2, "f4", {"ignore_index": 3}),
        ((1031, 1033), 9, 1, "f4", {"ignore_index": 3}),
        ((1031, 1033), 33, 0, "u1", {}),
        ((281, 283), 53, 0, "f8", {}),
        ((4099, 61), 69, 1, "f2", {"out_of_range": "wrap"}),
        ((83, 101), 1021, 2, "f4", {"ignore_index": 3}),
        ((83, 101), 1021, 0, "f4", {}),
        ((281, 283), 107, 0, "f4", {}),
        ((31, 33), 8209, 0, "f4", {}),
        ((3, 43), 65537, 2, "f4", {}),
    ],
)
def test_one_hot_that_is_written_past_the_caches(shape, depth, axis, dtype, options):
    """The cases take every method of ops/one_hot/strategy.h, and rows too long for its draft."""
    wrap = "out_of_range" in options
    x = np.random.default_rng(0).integers(-depth if wrap else -1, depth + (not wrap), shape)
    expected = references.one_hot(
        x, depth, 5, 2, axis, dtype=dtype, wrap=wrap, ignore_index=options.get("ignore_index")
    )
    assert expected.nbytes > 32 * MIB
    raw = np.zeros(expected.nbytes + 256, np.uint8)
    start = -raw.ctypes.data % 64 + 64 + 3
    out = np.ndarray(expected.shape, dtype, raw, start)
    one_hot(x, depth, 5, 2, axis, out=out, **options)
    assert np.array_equal(out, expected)
    assert not raw[:start].any()
    assert not raw[start + out.nbytes :].any()
