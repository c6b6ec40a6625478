"""Arrays of more than 2^31 elements work, and a result that cannot be had is refused."""

import math
import os

import numpy as np
import pytest

from ascend_ops import eltwise, kl_div, kl_div_with_logits, ndtri, one_hot
from tests.support.memory import memory_in_use, memory_limit
from tests.support.processes import isolated, linux_only

SIZE = 2**31 + 2**16
# Elements that differ from the rest, on both sides of where a 32-bit index would wrap.
MARKED = [5, 2**30 + 1, 2**31 - 1, 2**31, SIZE - 1]


@pytest.fixture(scope="module")
def storage():
    if not hasattr(os, "sysconf"):
        pytest.skip("cannot tell whether this machine has the memory")
    if os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGESIZE") < 12 * 2**30:
        pytest.skip("takes 4 GiB, so needs a machine with 12")
    return np.empty(SIZE, np.float16)


@pytest.fixture
def large(storage):
    """Give 0.25 everywhere, but 0.75 at the marked elements."""
    storage.fill(0.25)
    storage[MARKED] = 0.75
    return storage


def assert_marked(array, usual, marked):
    assert (array[MARKED] == marked).all()
    array[MARKED] = usual
    bits = array.view(f"u{array.itemsize}")
    assert bits.min() == bits.max()
    assert array[0] == usual


@pytest.mark.large
class TestPastTwoToThe31:
    @pytest.mark.parametrize(
        "operator",
        [
            pytest.param(lambda a: ndtri(a, out=a), id="ndtri"),
            pytest.param(lambda a: eltwise([a, a], "sum", [2, 3], out=a), id="eltwise"),
            pytest.param(lambda a: kl_div(-2.0, a, "none", out=a), id="kl_div"),
        ],
    )
    def test_elementwise(self, large, operator):
        assert_marked(operator(large), *operator(np.float16([0.25, 0.75])))

    def test_kl_div_mean_counts_every_element(self, large):
        # With a target of 1, each term is exactly -x.
        expected = -(0.25 * SIZE + 0.5 * len(MARKED)) / SIZE
        assert kl_div(large, 1.0, "mean", dtype=np.float64) == pytest.approx(expected, rel=1e-14)

    def test_kl_div_with_logits(self, large):
        rows, uniform = large.reshape(-1, 2**16), np.zeros(2**16, np.float16)
        large[MARKED] = 12
        marked_rows = np.array(MARKED) // 2**16
        expected = np.zeros(len(rows))
        for row in marked_rows:
            logits = rows[row].astype(np.float64)
            expected[row] = math.log(np.exp(logits).mean()) - logits.mean()
        actual = kl_div_with_logits(rows, uniform, "none")
        np.testing.assert_allclose(actual, expected, rtol=1e-5, atol=1e-12)

    def test_one_hot_with_as_many_indices(self, storage):
        index = np.zeros(SIZE, np.uint8)
        index[MARKED] = 1
        out = storage.view(np.int8)[:SIZE].reshape(1, SIZE)
        assert_marked(one_hot(index, 1, 7, 3, axis=0, out=out)[0], 7, 3)

    @pytest.mark.parametrize("index", [2**31, SIZE - 1])
    def test_one_hot_with_as_great_a_depth(self, storage, index):
        row = one_hot(index, SIZE, 7, 3, out=storage.view(np.int8)[:SIZE])
        assert row[index] == 7
        row[index] = 3
        assert row.min() == row.max() == 3


def repeated(value, *shape):
    return np.broadcast_to(value, shape)


IMPOSSIBLE = {
    "ndtri": lambda n: ndtri(repeated(np.float32(0.5), n)),
    "kl_div": lambda n: kl_div(repeated(np.float32(0), n, 1), np.ones(2, np.float32), "none"),
    "eltwise": lambda n: eltwise([repeated(np.float32(1), n)] * 2),
    "logits": lambda n: kl_div_with_logits(repeated(np.float16(0), n, 2), np.float16([0, 1]), 0),
    "one_hot-depth": lambda n: one_hot(np.arange(64), n),
    "one_hot-inferred-depth": lambda n: one_hot([n, 0], None, 1.0, 0.5),
    "one_hot-indices": lambda n: one_hot(repeated(np.uint8(1), n), 4, out_of_range="raise"),
}


@linux_only
@pytest.mark.memory
@pytest.mark.parametrize("name", IMPOSSIBLE)
@isolated
def test_an_impossible_result_is_refused_before_any_work(name):
    peak = memory_in_use("VmHWM")
    for size in 2**31, 2**45, 2**60:  # past the cap, the address space and a 64-bit byte count
        with memory_limit("VmSize", 2**30), pytest.raises(MemoryError):
            IMPOSSIBLE[name](size)
    assert memory_in_use("VmHWM") - peak < 2**24
    assert ndtri(0.5) == 0
