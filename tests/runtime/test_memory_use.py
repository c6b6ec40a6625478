"""Beyond its result, a call takes only a little scratch memory, whatever it is given."""

import contextlib
from pathlib import Path

import numpy as np
import pytest

from ascend_ops import bfloat16, eltwise, kl_div, kl_div_with_logits, one_hot, set_num_threads
from tests.support.arrays import LAYOUTS, normal
from tests.support.catalogue import ELEMENTWISE, FLOAT_PATHS
from tests.support.checks import assert_same_bits
from tests.support.memory import MIB, memory_limit
from tests.support.processes import isolated, linux_only

pytestmark = [linux_only, pytest.mark.memory]
SHAPE = (2048, 2049)  # 4 MiB at one byte an element


@pytest.fixture(autouse=True)
def no_spare_heap(monkeypatch):
    """Have glibc return each freed array at once, or a later copy could reuse it unseen."""
    monkeypatch.setenv("MALLOC_MMAP_THRESHOLD_", "65536")


@contextlib.contextmanager
def scratch_limit(size):
    """Refuse anonymous memory beyond `size` more bytes. Read-only file mappings do not count."""
    set_num_threads(2)
    eltwise([np.broadcast_to(0.0, 2**23)])  # starts the worker, whose stack is not scratch
    with memory_limit("VmData", size):
        with pytest.raises(MemoryError):
            np.empty(size + MIB, np.uint8)
        yield


@pytest.mark.parametrize("layout", ["contiguous", "fortran", "record_field", "byte_swapped"])
@isolated
def test_no_layout_dtype_mask_or_broadcast_is_copied(layout):
    def filled(value, dtype, shape=SHAPE):
        return LAYOUTS[layout](np.full(shape, value, dtype))

    a, b, mask = filled(0.5, np.float16), filled(1, np.int16), filled(1, np.int32)
    terms = filled(0, np.float32)
    outs = dict.fromkeys(ELEMENTWISE, terms)
    rows = filled(0, np.float32, a.size // 2)
    pairs = np.broadcast_to(np.float32([1, 2]), (rows.size, 2))
    hot = filled(0, np.uint8, (*SHAPE, 2))

    operands = {name: case.around(a, b) for name, case in FLOAT_PATHS.items()}
    with scratch_limit(2 * MIB):
        for name, case in FLOAT_PATHS.items():
            case(*operands[name], out=outs.get(name))
        for case in ELEMENTWISE.values():
            case.of(terms, terms, out=terms)
        kl_div(a[0], b, "none", where=mask, out=terms)
        kl_div(a[:, :1], b, where=mask)
        kl_div(pairs, 0.5, axis=1, out=rows)
        kl_div_with_logits(pairs, pairs[0], "none", out=rows)
        kl_div_with_logits(pairs, pairs[0])
        kl_div_with_logits(rows, rows)
        eltwise([a, b] * 16, out=terms)
        one_hot(b, out_of_range="raise", out=hot)


def test_two_memory_mapped_files_of_a_gibibyte(tmp_path):
    try:
        compare_files(directory=str(tmp_path))
    finally:
        for file in tmp_path.iterdir():
            file.unlink()


@isolated
def compare_files(directory):
    blocks = [normal((16, 50_257), bfloat16, seed) for seed in (1, 2)]
    copies = 2**30 // blocks[0].nbytes + 1
    files = []
    for number, block in enumerate(blocks):
        path = Path(directory, f"{number}.bin")
        with path.open("wb") as file:
            file.writelines([block.tobytes()] * copies)
        files.append(np.memmap(path, bfloat16, "r").reshape(copies, *block.shape))

    with scratch_limit(16 * MIB):
        rows = kl_div_with_logits(*files, "none")
        sums = kl_div(*files, "sum", log_target=True, axis=-1, dtype=np.float32)

    assert_same_bits(rows, np.tile(kl_div_with_logits(*blocks, "none"), (copies, 1)))
    np.testing.assert_allclose(sums[-1], kl_div(*blocks, "sum", True, axis=-1, dtype="f8"), 1e-5)
