"""mpmath takes far longer than the library, so a run computes each reference once.

The folder is shared by the run's processes, and by CI's stages. It never outlives a run, so an
entry cannot be stale.
"""

import functools
import hashlib
import os
import pickle
import platform
from pathlib import Path

import numpy as np

FOLDER_VARIABLE = "REFERENCE_CACHE"


def _describe(value):
    if isinstance(value, np.ndarray | np.generic):
        return value.dtype.name, value.dtype.isnative, value.shape, value.tobytes()
    if isinstance(value, list | tuple):
        return [*map(_describe, value)]
    if isinstance(value, dict):
        return _describe([*value.items()])
    return value.__name__ if callable(value) else value


def once_a_run(function):
    @functools.wraps(function)
    def cached(*args, **kwargs):
        if FOLDER_VARIABLE not in os.environ:
            return function(*args, **kwargs)
        # Long double differs between machines, and NumPy 1 cannot read NumPy 2's pickles.
        setting = platform.machine(), platform.system(), np.__version__.split(".")[0]
        key = repr(_describe([setting, function, args, kwargs]))
        path = Path(os.environ[FOLDER_VARIABLE], hashlib.sha256(key.encode()).hexdigest())
        if not path.exists():
            draft = path.with_suffix(f".{os.getpid()}")
            draft.write_bytes(pickle.dumps(function(*args, **kwargs)))
            draft.replace(path)
        return pickle.loads(path.read_bytes())

    return cached
