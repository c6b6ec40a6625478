"""Run code in a fresh interpreter, for tests of start-up, exit and process-wide limits."""

import functools
import os
import signal
import subprocess
import sys
import sysconfig
import threading
from pathlib import Path

import pytest

HANG_SECONDS = 120  # only so that a deadlock fails instead of blocking the run

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
IS_WINDOWS = sys.platform == "win32"
IS_FREE_THREADED = bool(sysconfig.get_config_var("Py_GIL_DISABLED"))
posix_only = pytest.mark.skipif(IS_WINDOWS, reason="needs fork, a named pipe or an alarm")


def run_python(code, **variables):
    """Run `code` with the given environment variables and none of the caller's settings."""
    inherited = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(("ASCEND_OPS_", "OMP_", "MKL_"))  # Dask's cluster sets some
    }
    return subprocess.run(
        [sys.executable, "-X", "faulthandler", "-c", code],
        # One BLAS thread, so that every other thread in the process is ours.
        env=inherited | {"OPENBLAS_NUM_THREADS": "1"} | variables,
        cwd=Path(__file__).parents[2],
        capture_output=True,
        text=True,
        timeout=HANG_SECONDS,
    )


def output_of(code, **variables):
    """Return what `code` prints. It must exit with status 0."""
    process = run_python(code, **variables)
    assert process.returncode == 0, process.stderr
    return process.stdout.strip()


def isolated(test):
    """Run the test's body in a fresh interpreter. Its parameters must be literals."""

    @functools.wraps(test)
    def run(**parameters):
        name = test.__name__
        output_of(f"from {test.__module__} import {name}; {name}.__wrapped__(**{parameters!r})")

    return run


def worker_ids():
    """List the ids of this process's threads, less the main one."""
    return [
        task.name for task in Path("/proc/self/task").iterdir() if task.name != str(os.getpid())
    ]


def signal_after(seconds, handler):
    if IS_WINDOWS:
        signal.signal(signal.SIGINT, handler)
        threading.Timer(seconds, signal.raise_signal, [signal.SIGINT]).start()
    else:
        signal.signal(signal.SIGALRM, handler)
        signal.setitimer(signal.ITIMER_REAL, seconds)
