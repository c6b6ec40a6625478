"""Every instruction set, thread count and floating-point mode gives the committed digest.

After a deliberate change to an algorithm, `make digest` rewrites it.
"""

import ctypes
import gc
from pathlib import Path

import pytest

from tests.kernels.same_bits import COMMITTED, digest
from tests.support.compiler import build_shared_library
from tests.support.processes import output_of

# The arguments of set_float_state: rounding mode, flush-to-zero, exception flags raised.
DEFAULT_STATE = (0, False, False)
STATES = {
    "flush": (0, True, False),
    "upward": (1, False, False),
    "downward-flags": (2, False, True),
    "toward_zero-flush": (3, True, False),
}


@pytest.fixture(scope="module")
def state_library(tmp_path_factory):
    source = Path(__file__).parents[1] / "native" / "float_state.c"
    library = tmp_path_factory.mktemp("native") / "float_state.so"
    build_shared_library(source, library)
    return str(library)


def digest_in_state(path, state):
    """Make each call in the given state, and check that it leaves the state as it was."""
    library = ctypes.CDLL(path)
    library.get_float_state.restype = ctypes.c_uint64

    def run(call):
        gc.disable()  # Hypothesis times each collection, and that arithmetic raises a flag.
        library.set_float_state(*state)
        try:
            before = library.get_float_state()
            result = call()
            after = library.get_float_state()
        finally:
            library.set_float_state(*DEFAULT_STATE)
            gc.enable()
        assert after == before, f"{call.func.__name__} changed {before:#x} to {after:#x}"
        assert (before == library.get_float_state()) == (state == DEFAULT_STATE)
        return result

    return digest(run)


@pytest.mark.parametrize("count", [1, 2, 7])
def test_every_thread_count(isa, count, threads, state_library):
    threads(count)
    assert digest_in_state(state_library, DEFAULT_STATE) == COMMITTED.read_text()


@pytest.mark.parametrize("state", STATES)
def test_every_floating_point_state(isa, state, threads, state_library):
    threads(2)
    assert digest_in_state(state_library, STATES[state]) == COMMITTED.read_text()


def test_workers_and_tables_first_made_in_another_state(state_library):
    arguments = state_library, STATES["toward_zero-flush"]
    code = f"from {__name__} import digest_in_state; print(digest_in_state{arguments!r})"
    assert output_of(code, ASCEND_OPS_NUM_THREADS="3") == COMMITTED.read_text().strip()
