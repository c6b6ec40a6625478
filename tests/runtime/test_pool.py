"""The thread pool gives the right answer whatever the rest of the process is doing."""

import itertools
import multiprocessing
import os
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from ascend_ops import ndtri, set_num_threads
from tests.support.arrays import uniform
from tests.support.catalogue import PATHS
from tests.support.memory import memory_limit
from tests.support.processes import (
    HANG_SECONDS,
    isolated,
    linux_only,
    output_of,
    posix_only,
    worker_ids,
)
from tests.support.workloads import THREADED_SHAPE, differing, operands, repeating, results

ONE_OF_EACH = ["ndtri", "kl_div_mean", "logits_rows", "weighted_sum", "one_hot_last"]


def seeded_results(seed):
    return results(operands(THREADED_SHAPE, seed=seed))


@linux_only
@pytest.mark.uninstrumented
@pytest.mark.parametrize("name", ONE_OF_EACH)
@isolated
def test_workers_start_with_the_first_large_call(name):
    set_num_threads(3)
    case = PATHS[name]
    case(*case.arrays(shape=(2, 4)))
    assert not worker_ids()
    case(*case.arrays(shape=THREADED_SHAPE))
    assert len(worker_ids()) == 2, "the caller is the third"


@isolated
def test_eight_threads_call_at_once_from_the_first_call_on():
    set_num_threads(4)
    arrays = [operands(THREADED_SHAPE, np.float16, seed) for seed in range(8)]
    together = threading.Barrier(8)

    def call_together(own_arrays):
        together.wait()
        return results(own_arrays)

    with ThreadPoolExecutor(8) as executor:
        concurrent = list(executor.map(call_together, arrays))
    set_num_threads(1)
    for own_arrays, actual in zip(arrays, concurrent, strict=True):
        assert not differing(actual, results(own_arrays))


def test_the_thread_count_changes_during_calls(threads):
    arrays = operands(THREADED_SHAPE)
    threads(1)
    expected = results(arrays)
    counts = itertools.cycle([2, 7, 1, 3, 16])

    def resize():
        threads(next(counts))
        time.sleep(1e-4)

    with repeating(resize):
        for _ in range(4):
            assert not differing(results(arrays), expected)


@linux_only
@isolated
def test_fork_while_another_thread_computes():
    set_num_threads(3)
    p = uniform(THREADED_SHAPE, np.float32)
    expected = ndtri(p)
    with repeating(lambda: ndtri(p)):
        for _ in range(20):
            if (child := os.fork()) == 0:
                signal.alarm(HANG_SECONDS)
                correct = np.array_equal(ndtri(p), expected)
                os._exit(0 if correct and len(worker_ids()) >= 2 else 1)
            assert os.waitpid(child, 0)[1] == 0, "the child must compute, on a pool of its own"
    assert np.array_equal(ndtri(p), expected)


@pytest.mark.parametrize("method", [pytest.param("fork", marks=posix_only), "spawn"])
@isolated
def test_multiprocessing(method):
    set_num_threads(3)
    expected = [seeded_results(seed) for seed in range(2)]
    with multiprocessing.get_context(method).Pool(2, set_num_threads, [3]) as processes:
        assert processes.map(seeded_results, range(2)) == expected


@linux_only
@pytest.mark.uninstrumented
@pytest.mark.parametrize("workers", [0, 1])
@isolated
def test_a_failed_thread_creation_leaves_the_work_to_those_there_are(workers):
    p = uniform(THREADED_SHAPE, np.float32)
    set_num_threads(1 + workers)
    expected = ndtri(p)
    out = np.zeros_like(p)
    set_num_threads(4)

    with memory_limit("VmSize", 2**17):  # less than a stack
        ndtri(p, out=out)

    assert len(worker_ids()) == workers
    assert np.array_equal(out, expected)
    assert np.array_equal(ndtri(p), expected)


@linux_only
@pytest.mark.uninstrumented
@isolated
def test_64_threads_fit_in_little_address_space():
    p = np.full(15 << 18, 0.5, np.float32)
    set_num_threads(64)
    with memory_limit("VmSize", 160 << 20):
        for _ in range(3):
            assert not ndtri(p).any()
    assert len(worker_ids()) > 32


@pytest.mark.parametrize("name", ONE_OF_EACH)
def test_the_interpreter_exits_with_a_daemon_thread_mid_call(name):
    code = f"""
import threading
from tests.support.workloads import PATHS, THREADED_SHAPE

def compute(arrays, call, started):
    while True:
        call(*arrays)
        started.set()

started = threading.Event()
case = PATHS[{name!r}]
arguments = case.arrays(shape=THREADED_SHAPE), case, started
threading.Thread(target=compute, args=arguments, daemon=True).start()
print(started.wait({HANG_SECONDS}))
"""
    assert output_of(code, ASCEND_OPS_NUM_THREADS="3") == "True"


def scheduling(thread_id):
    """Give a thread's state, and how often it has been taken off a CPU."""
    lines = Path(f"/proc/self/task/{thread_id}/status").read_text().splitlines()
    return [line.split()[1] for line in lines if "State:" in line or "ctxt_switches" in line]


@linux_only
@pytest.mark.uninstrumented
@isolated
def test_idle_workers_sleep_and_are_never_scheduled():
    set_num_threads(4)
    ndtri(uniform(THREADED_SHAPE, np.float32))
    workers = worker_ids()
    assert len(workers) == 3
    for _ in range(20):  # on a busy machine, a short spin can take long
        before = [scheduling(worker) for worker in workers]
        time.sleep(0.5)
        after = [scheduling(worker) for worker in workers]
        if before == after and all(state == "S" for state, *_ in after):
            return
    pytest.fail(f"workers still run: {before} then {after}")


@pytest.mark.uninstrumented
def test_calls_fit_the_smallest_stack_that_python_allows():
    code = """
import contextlib
import threading
import ascend_ops._adapters.gradients  # Python's own imports may need more stack.
from ascend_ops import backward, eltwise, kl_div, kl_div_with_logits
from tests.support.workloads import THREADED_SHAPE, operands, results

def compute():
    for arrays in inputs:
        results(arrays)
        x, y, mask = arrays["kl_div_masked"]
        eltwise([x.T] * 32)
        kl_div(x - float("inf"), y * 0, where=mask)
        kl_div(x - float("inf"), y * 0)
        backward(eltwise, 1, [x.T] * 32, "product")
        backward(kl_div, 1, x, y[0], where=mask)
        backward(kl_div_with_logits, 1, x, y[0])
    print("done")

inputs = [operands(shape, dtype) for shape in [(5, 3), THREADED_SHAPE] for dtype in "efd"]
for size in range(32 << 10, 1 << 20, 16 << 10):
    with contextlib.suppress(ValueError):
        threading.stack_size(size)
        break
threading.Thread(target=compute).start()
"""
    assert output_of(code) == "done"
