"""Time `ascend-ops compare` on two large files of each format, and print a table.

Each of the two temporary files takes `--bytes` of disk, and as much memory while it is written.
"""

import argparse
import multiprocessing
import struct
import tempfile
from pathlib import Path

import numpy as np

from ..harness import data
from ..report import tables
from ..suites.cases import VOCABULARY
from .command import time_command

_CONTEXT = 512


def _write_llama(path: Path, model: str, size: int) -> None:
    rows = _CONTEXT // 2 - 1
    logits = data.sample(model, "float32", rows * (VOCABULARY + 5)).reshape(rows, -1)
    words = ((logits - logits.max()).clip(-16) * 4095 + 65520).astype("<u2")
    words[:, :4] = np.array([1 / 4095, -19], "<f4").view("<u2")
    chunks = max(size // words.nbytes, 1)
    with path.open("wb") as file:
        file.write(b"_logits_" + struct.pack("<3i", _CONTEXT, VOCABULARY, chunks))
        file.writelines([bytes(4 * _CONTEXT * chunks), *[words.data] * chunks])


def _write(path: Path, size: int) -> None:
    if path.suffix == ".kld":
        return _write_llama(path, path.stem, size)
    logits = data.sample(path.stem, "float32", size // 4 // VOCABULARY * VOCABULARY)
    logits = logits.reshape(1, -1, VOCABULARY)
    if path.suffix == ".npy":
        np.save(path, logits)
    elif path.suffix == ".pt":
        import torch

        torch.save(torch.from_numpy(logits), path)
    else:
        from safetensors.numpy import save_file

        save_file({"logits": logits}, path)


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.studies.comparing", description=__doc__)
    parser.add_argument("--bytes", type=int, default=2**32, help="of each file (default: 4 GiB)")
    size = parser.parse_args().bytes
    lines = []
    formats = {
        ".npy": "NumPy",
        ".safetensors": "safetensors",
        ".pt": "PyTorch",
        ".kld": "llama.cpp",
    }
    for suffix, name in formats.items():
        with tempfile.TemporaryDirectory() as folder:
            model, reference = (Path(folder, stem + suffix) for stem in ("student", "teacher"))
            # Write in another process, since the command inherits this one's peak memory.
            with multiprocessing.Pool(1, maxtasksperchild=1) as pool:
                pool.starmap(_write, [(model, size), (reference, size)], chunksize=1)
            seconds, peak = time_command("compare", model, "--reference", reference)
        lines.append([name, f"{seconds:.1f} s", f"{peak / 2**20:.0f} MiB"])
    print(tables.table(["format", "time", "peak resident set"], lines))


if __name__ == "__main__":
    main()
