"""Signals and other threads that interfere with a call neither crash it nor spoil the next."""

import contextlib
import mmap
import os
import signal
import tempfile

import numpy as np
import pytest

from ascend_ops import (
    backward,
    compare_logits,
    cross_entropy_with_logits,
    eltwise,
    kl_div,
    kl_div_with_logits,
    ndtri,
    one_hot,
    set_num_threads,
    sparse_kl_div_with_logits,
)
from tests.support.processes import (
    IS_FREE_THREADED,
    IS_WINDOWS,
    isolated,
    linux_only,
    run_python,
    signal_after,
)
from tests.support.workloads import THREADED_SHAPE, differing, operands, repeating, results

# These would take many minutes, so `isolated` fails the test unless it is stopped.
X = np.full(2 * 10**6, 0.5, np.float32)
ENDLESS = {
    "one sum": lambda: kl_div(X[:, None], X),
    "row sums": lambda: kl_div(X[:, None], X, axis=1),
    "column sums": lambda: kl_div(X[:, None], X, axis=0),
    "logits": lambda: kl_div_with_logits(X[:, None], X),
    "cross-entropy": lambda: cross_entropy_with_logits(
        np.broadcast_to(X, (X.size, X.size)), np.zeros(X.size, int)
    ),
    "gradient": lambda: backward(
        eltwise, 1, [X[:, None], X], coeff=[1, 1], broadcast=True, wrt="coeff"
    ),
}
if not IS_WINDOWS:  # This one takes seconds, and holds the GIL, which a timer thread needs.
    ENDLESS["nested lists"] = lambda: ndtri([[0.5] * 10**4] * 10**4)


@pytest.mark.parametrize("threads", [1, 3])
@isolated
def test_ctrl_c_stops_a_call_and_leaves_the_pool_usable(threads):
    set_num_threads(threads)
    arrays = operands(THREADED_SHAPE)
    expected = results(arrays)
    for name, call in ENDLESS.items():
        signal_after(0.1, signal.default_int_handler)
        with pytest.raises(KeyboardInterrupt):
            call()
        assert not differing(results(arrays), expected), name


@isolated
def test_a_signal_handler_may_make_calls_of_its_own():
    set_num_threads(3)
    arrays = operands(THREADED_SHAPE)
    expected, seen = results(arrays), []

    def handler(*_):
        seen.append(results(arrays))
        if len(seen) == 3:
            raise KeyboardInterrupt
        signal_after(0.05, handler)

    signal_after(0.05, handler)
    with pytest.raises(KeyboardInterrupt):
        ENDLESS["logits"]()
    assert seen == [expected] * 3


@pytest.mark.uninstrumented
@pytest.mark.parametrize("outside", [-100, 1 << 40])
@isolated
def test_indices_that_change_during_a_call_give_only_on_and_off(outside):
    set_num_threads(2)
    x = np.ones(20_000, np.int64)

    def flip():
        x[:] = outside
        x[:] = 1

    with repeating(flip):
        for _ in range(10):
            for depth, axis, dtype in [
                (3, -1, "f4"),
                (10, -1, "u1"),
                (300, -1, "f4"),
                (3, 0, "f8"),
            ]:
                for policy in "off", "wrap":
                    result = one_hot(x, depth, 5, 2, axis, out_of_range=policy, dtype=dtype)
                    assert np.all((result == 5) | (result == 2))


def once_past_the_check(function, *arguments):
    while True:
        with contextlib.suppress(ValueError):
            return function(*arguments)


@pytest.mark.uninstrumented
@pytest.mark.parametrize("outside", [-(1 << 40), 1 << 40])
@isolated
def test_classes_that_change_during_a_call_never_become_addresses(outside):
    set_num_threads(2)
    logits, classes = np.zeros((20_000, 4), np.float32), np.ones((20_000, 1), np.int64)
    calls = [
        (cross_entropy_with_logits, logits, classes[:, 0]),
        (sparse_kl_div_with_logits, logits, classes, logits[:, :1] - 1),
    ]

    def flip():
        classes[-100:] = outside
        classes[-100:] = 1

    with repeating(flip):
        for function, *arguments in calls:
            for _ in range(10):
                assert 0 <= once_past_the_check(function, *arguments, "sum") < np.inf
                found = once_past_the_check(backward, function, 1, *arguments, "sum")
                assert np.abs(found["logits"]).max() <= 1
        assert not once_past_the_check(compare_logits, logits, logits, classes[:, 0]).kl.any()


@pytest.mark.skipif(IS_FREE_THREADED, reason="only the GIL keeps NumPy from freeing a shape in use")
@isolated
def test_a_shape_that_changes_during_a_call():
    p = np.full((64, 64, 64), 0.5, np.float32)
    shapes = [(64**3,), (8,) * 6, (64, 64, 64)]
    with repeating(lambda: [p.resize(shape) for shape in shapes]):
        for _ in range(100):
            assert not ndtri(p).any()


def read_past_the_end_of_a_file():
    set_num_threads(2)
    with tempfile.TemporaryFile() as file:
        file.truncate(64 << 20)
        p = np.frombuffer(mmap.mmap(file.fileno(), 0), np.float32)
        os.ftruncate(file.fileno(), 32 << 20)  # The second half is the worker's.
        ndtri(p)


@linux_only
@pytest.mark.uninstrumented
def test_faulthandler_reports_a_fault_in_a_worker():
    process = run_python(f"import {__name__} as test; test.read_past_the_end_of_a_file()")
    assert process.returncode == -signal.SIGBUS
    assert "Fatal Python error: Bus error" in process.stderr
