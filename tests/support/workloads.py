"""A call down every path of the catalogue at once, for tests of the runtime and of faults."""

import contextlib
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from tests.support.catalogue import PATHS

THREADED_SHAPE = (251, 523)  # large enough for every operator to use the pool


def operands(shape, dtype=np.float32, seed=0):
    """Give the arrays of each call, by its name."""
    return {name: case.arrays(dtype, shape, seed) for name, case in PATHS.items()}


def results(inputs):
    """Make every call, and return the results' bytes."""
    return {name: PATHS[name](*arrays).tobytes() for name, arrays in inputs.items()}


def differing(actual, expected):
    """Name the calls on which two sets of results disagree."""
    return [name for name in PATHS if actual[name] != expected[name]]


@contextlib.contextmanager
def repeating(action):
    """Repeat `action` in another thread for the length of the block."""
    stop = threading.Event()

    def repeat():
        while not stop.is_set():
            action()

    with ThreadPoolExecutor(1) as executor:
        future = executor.submit(repeat)
        try:
            yield
        finally:
            stop.set()
        future.result()
