"""Times a KL sum with Dask, over more data than its two local workers may hold in memory."""

import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np

import ascend_ops

from ..harness import memory, reference
from ..harness.results import OURS, Result
from ..harness.rows import Row
from ..harness.timing import samples_wanted

WORKERS = 2
WORKER_BYTES = 384 * 2**20
_CHUNK = 2**22


def _write_chunks(folder: Path, row: Row) -> reference.Expected:
    """Write each input as a file per chunk, and return the KL sum of it all."""
    call = row.case.build(row.dtype, _CHUNK)
    chunks = row.size // _CHUNK
    for name, array in zip(("x", "target"), call.arrays, strict=True):
        for chunk in range(chunks):
            # Rolled, so that only the right pairs of chunks give the right sum.
            np.save(folder / f"{name}-{chunk}.npy", np.roll(array, chunk))
    return reference.Expected((), (), chunks * reference.expect("kl_div", call).values)


def _lazy(folder: Path, name: str, row: Row) -> Any:
    import dask
    import dask.array as da

    paths = [folder / f"{name}-{chunk}.npy" for chunk in range(row.size // _CHUNK)]
    loads = [dask.delayed(np.load)(path) for path in paths]
    return da.concatenate([da.from_delayed(load, (_CHUNK,), row.dtype) for load in loads])


def measure(row: Row, rounds: int) -> Result:
    from distributed import Client, LocalCluster  # slow to import, and only this suite needs it

    result = Result("dask", "kl_div", row.case.name, row.dtype, row.size, row.target, {})
    result.allowed_bytes = WORKER_BYTES
    with (
        tempfile.TemporaryDirectory() as name,
        LocalCluster(
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0", "dashboard": False},
            n_workers=WORKERS,
            threads_per_worker=1,
            memory_limit=WORKER_BYTES,
        ) as cluster,
        Client(cluster) as client,
    ):
        expected = _write_chunks(Path(name), row)
        x, target = _lazy(Path(name), "x", row), _lazy(Path(name), "target", row)
        graphs = {
            OURS: ascend_ops.kl_div(x, target, "sum"),
            "Dask": (target * (np.log(target) - x)).sum(),
        }
        for library, graph in graphs.items():
            reference.check(library, np.asarray(graph.compute()), expected, row.dtype, True)
            result.samples[library] = {"": []}
        for _ in range(samples_wanted(seconds=1, rounds=rounds)):
            for library, graph in graphs.items():
                client.run(memory.reset_peak)
                start = time.perf_counter()
                graph.compute()
                result.samples[library][""].append(time.perf_counter() - start)
                peaks = client.run(memory.peak_bytes).values()
                result.peak_bytes[library] = max(result.peak_bytes.get(library, 0), *peaks)
    return result
