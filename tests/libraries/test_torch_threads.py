"""The thread count follows PyTorch's until somebody chooses one."""

import os

import pytest

from tests.support.processes import linux_only, output_of

pytest.importorskip("torch")

IN_A_DATA_LOADER = """
import numpy as np, torch, ascend_ops as ao
from threadpoolctl import threadpool_limits
from tests.support.processes import worker_ids

def load(_):
    ao.ndtri(np.full(10**6, 0.5))
    # Choosing two threads starts a worker only if the call above has started none.
    before = len(worker_ids())
    ao.set_num_threads(2)
    ao.ndtri(np.full(10**6, 0.5))
    return len(worker_ids()) - before

torch.set_num_threads(3)
with threadpool_limits(1, "ascend_ops"):
    pass
ao.ndtri(np.full(10**6, 0.5))
print(ao.get_num_threads(), *torch.utils.data.DataLoader([0], num_workers=1, collate_fn=load))
ao.set_num_threads(4)
torch.set_num_threads(1)
print(ao.get_num_threads())
"""

PINNED = """
import {}, {}, os, numpy as np
from tests.support.processes import worker_ids
before = set(worker_ids())
ascend_ops.ndtri(np.full(10**6, 0.5))
ours = set(worker_ids()) - before
print(len(os.sched_getaffinity(0)), ascend_ops.get_num_threads() == torch.get_num_threads())
print(*{{len(os.sched_getaffinity(int(worker))) for worker in ours}})
"""


@linux_only
def test_a_data_loaders_worker_starts_no_pool():
    assert output_of(IN_A_DATA_LOADER, OMP_NUM_THREADS="3").split() == ["3", "1", "4"]


@linux_only
@pytest.mark.parametrize("order", [("torch", "ascend_ops"), ("ascend_ops", "torch")], ids="-".join)
def test_workers_are_not_pinned_with_the_main_thread(order):
    cpus = str(len(os.sched_getaffinity(0)))
    output = output_of(
        PINNED.format(*order), OMP_PROC_BIND="true", OMP_NUM_THREADS="2", MKL_DYNAMIC="false"
    )
    assert output.split() == ["1", "True", cpus]
