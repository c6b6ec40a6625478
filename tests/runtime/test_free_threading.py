"""Many Python threads use the package at once. On a free-threaded build they truly overlap."""

import contextlib
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np

import ascend_ops as ao
from tests.support.arrays import FLOATS, uniform
from tests.support.processes import IS_FREE_THREADED, isolated
from tests.support.workloads import differing, operands, repeating, results

THREADS = 16


def all_at_once(function):
    together = threading.Barrier(THREADS)

    def run(number):
        together.wait()
        return function(number)

    with ThreadPoolExecutor(THREADS) as executor:
        return list(executor.map(run, range(THREADS)))


@isolated
def test_the_gil_stays_as_the_interpreter_was_built():
    ao.ndtri(0.5)
    assert getattr(sys, "_is_gil_enabled", lambda: True)() is not IS_FREE_THREADED


@isolated
def test_small_calls_on_shared_arrays_from_the_first_call_on():
    shared = [operands((5, 7), dtype) for dtype in FLOATS]
    found = all_at_once(lambda _: [results(arrays) for arrays in shared * 20])
    expected = [results(arrays) for arrays in shared] * 20
    for own in found:
        assert not any(map(differing, own, expected))


@isolated
def test_adapters_gradients_and_errors_from_the_first_call_on():
    x = uniform((5, 7), np.float32)

    def everything(_):
        try:
            ao.kl_div(x, x, "total")
        except ValueError as error:
            message = str(error)
        return (
            message,
            ao.ndtri(np.ma.masked_greater(x, 0.5)).tolist(),
            ao.ndtri(memoryview(x)).tolist(),
            ao.backward(ao.kl_div_with_logits, 1, x, x[0])["logits"].tolist(),
            ao.compare_logits(x, x[::-1]).kl.tolist(),
            ao.testing.ulp_error(x, x + 1e-6).tolist(),
        )

    found = all_at_once(lambda number: [everything(number) for _ in range(20)])
    assert found == [[everything(0)] * 20] * THREADS


@isolated
def test_large_results_are_allocated_and_freed_at_once():
    def compute(number):
        ones = np.broadcast_to(np.float32(1), 9 << 20)
        return all((ao.eltwise([ones], "sum", [number]) == number).all() for _ in range(3))

    assert all(all_at_once(compute))


@isolated
def test_lists_that_change_during_a_call():
    inputs, coeff = [np.ones(3) for _ in range(8)], [float(n) / n for n in range(1, 9)]

    def replace_items():
        del inputs[4:], coeff[4:]
        inputs.extend(np.ones(3) for _ in range(4))
        coeff.extend(float(n) / n for n in range(1, 5))

    def compute(_):
        totals = set()
        for _ in range(2000):
            with contextlib.suppress(IndexError, ValueError):  # they shrank, or differ in length
                totals.update(ao.eltwise(inputs, "sum", coeff).tolist())
        return totals

    with repeating(replace_items):
        totals = set().union(*all_at_once(compute))
    assert totals | compute(0) <= {4, 5, 6, 7, 8}


@isolated
def test_a_chosen_thread_count_is_not_lost_to_a_thread_that_reads_it():
    with repeating(ao.get_num_threads):
        for count in [3, 5] * 20_000:
            ao.set_num_threads(count)
            assert ao.get_num_threads() == count
