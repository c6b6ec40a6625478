"""A freed large result serves the next one, within a bound, and costs nobody else their memory."""

from pathlib import Path

import numpy as np
import pytest

from ascend_ops import _ascend_ops, backward, eltwise, kl_div, kl_div_with_logits, ndtri, one_hot
from tests.support.catalogue import ELEMENTWISE, each_case
from tests.support.checks import assert_same_bits
from tests.support.memory import MIB, memory_in_use, memory_limit
from tests.support.processes import (
    isolated,
    linux_only,
    output_of,
    run_python,
    signal_after,
)

pytestmark = [linux_only, pytest.mark.memory]
SHAPE = (4099, 2053)  # of float32, a little over the 32 MiB from which results are kept


def filled(mib, value=np.nan):
    return eltwise([np.broadcast_to(np.float32(value), mib * MIB // 4)])


def reclaimable_mib():
    lines = Path("/proc/self/smaps_rollup").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith("LazyFree")) // 1024


def assert_reuses_and_shows_no_old_data(call):
    _ascend_ops.set_kept_bytes(0)
    expected = call()
    _ascend_ops.set_kept_bytes(512 * MIB)
    address = filled(34).ctypes.data
    actual = call()
    assert actual.ctypes.data == address
    assert reclaimable_mib() <= 2
    assert_same_bits(actual, expected)


@each_case(ELEMENTWISE)
def test_an_elementwise_result(case):
    x = np.broadcast_to(np.linspace(0.1, 0.9, SHAPE[1], dtype=np.float32), SHAPE)
    assert_reuses_and_shows_no_old_data(lambda: case.of(x, x))


@pytest.mark.parametrize("axis", [0, 1])
def test_a_one_hot_result_that_is_mostly_zeros(axis):
    x = np.arange(SHAPE[0]) - 9
    assert_reuses_and_shows_no_old_data(lambda: one_hot(x, SHAPE[1], axis=axis, ignore_index=3))


@pytest.mark.parametrize("name", ["ndtri", "kl_div_with_logits"])
def test_a_gradient_that_is_mostly_zeros(name):
    x = np.broadcast_to(np.linspace(0.1, 0.9, SHAPE[1], dtype=np.float32), SHAPE)
    rows = np.arange(SHAPE[0]) % 9 == 0
    calls = {
        "ndtri": lambda: backward(ndtri, rows[:, None], x)["p"],
        "kl_div_with_logits": lambda: backward(
            kl_div_with_logits, 1, x, x[0, ::-1], where=rows, wrt="logits"
        )["logits"],
    }
    assert_reuses_and_shows_no_old_data(calls[name])


@isolated
def test_a_result_that_grows_shows_no_old_data():
    filled(36)
    result = filled(33, 1)
    size = result.size
    result.resize(9 * MIB, refcheck=False)
    assert result[:size].all()
    assert not result[size:].any()


@isolated
def test_a_very_sparse_result_still_touches_few_pages():
    filled(256)
    before = memory_in_use("VmRSS")
    result = one_hot([0, 1], 32 * MIB)
    assert reclaimable_mib() >= 250
    assert memory_in_use("VmRSS") - before < 16 * MIB
    assert result[1, 1] == 1


@isolated
def test_what_is_kept_is_bounded_and_the_system_may_take_it():
    filled(1)
    before = memory_in_use("VmRSS")
    results = [filled(mib) for mib in range(40, 200, 16)] + [filled(600)]
    del results
    assert 256 <= reclaimable_mib() <= 512
    assert memory_in_use("VmRSS") - before < (reclaimable_mib() + 16) * MIB
    address = filled(400).ctypes.data
    assert reclaimable_mib() >= 399, "the newest displaces older ones"
    assert filled(400).ctypes.data == address


@pytest.mark.parametrize("call", ["large", "small", "gradient"])
@isolated
def test_it_is_given_back_before_a_memory_error(call):
    x = np.broadcast_to(np.float32(0.5), 12 * MIB)
    calls = {
        "large": lambda: filled(100, 1),
        "small": lambda: filled(30, 1),
        "gradient": lambda: backward(kl_div, 1, x, 0.5)["x"],
    }
    filled(200)
    with memory_limit("VmSize", 8 * MIB):
        assert calls[call]().all()


@isolated
def test_a_memory_error_from_a_signal_handler_does_not_start_the_call_again():
    def watchdog(*_):
        raise MemoryError("watchdog")

    x = np.full(2 * 10**6, 0.5, np.float32)
    filled(40)
    signal_after(0.1, watchdog)
    with pytest.raises(MemoryError, match="watchdog"):
        kl_div(x[:, None], x)  # would take many minutes


@isolated
def test_nothing_is_kept_under_a_limit_that_it_would_count_against():
    filled(1)
    with memory_limit("VmSize", 300 * MIB):
        filled(200)
        assert np.ones(200 * MIB, np.uint8).all()


@pytest.mark.parametrize(("most", "kept"), [("0", 0), ("63", 0), ("64", 64), ("", 64)])
def test_the_variable_sets_the_bound(most, kept):
    code = f"from {__name__} import *; filled(64); print(reclaimable_mib())"
    assert int(output_of(code, ASCEND_OPS_KEEP_MIB=most)) == pytest.approx(kept, abs=1)


def test_a_malformed_variable_is_named():
    message = run_python("import ascend_ops", ASCEND_OPS_KEEP_MIB="1G").stderr
    assert "ASCEND_OPS_KEEP_MIB must be an integer from 0 up, not '1G'" in message
