"""How the thread count and the instruction set are chosen, and what import does."""

import os
import platform
import sys
import threading
from pathlib import Path

import numpy as np
import pytest

import ascend_ops
from ascend_ops._runtime.cpus import usable_cpus
from tests.support.catalogue import PATHS, each_case
from tests.support.processes import linux_only, output_of, run_python
from tests.support.workloads import THREADED_SHAPE

ISAS = ["avx512", "avx2", "neon", "portable"]
AVAILABLE = ascend_ops.runtime_info()["available_isas"]
PRINT_THREADS = "import ascend_ops; print(ascend_ops.get_num_threads())"
PRINT_ISA = "import ascend_ops; print(ascend_ops.runtime_info()['isa'])"


def import_error(**variables):
    process = run_python("import ascend_ops", **variables)
    assert process.returncode == 1, process.stderr
    return process.stderr.splitlines()[-1]


def test_set_num_threads_is_reported_back(threads):
    threads(np.int64(5))
    assert ascend_ops.get_num_threads() == ascend_ops.runtime_info()["threads"] == 5


@pytest.mark.parametrize(
    ("count", "error"),
    [(0, ValueError), (-3, ValueError), (2.5, TypeError), ("2", TypeError)],
)
def test_a_bad_thread_count_is_refused_and_changes_nothing(count, error, threads):
    threads(3)
    with pytest.raises(error, match=rf"\bn\b.*({count}|{type(count).__name__})"):
        ascend_ops.set_num_threads(count)
    assert ascend_ops.get_num_threads() == 3


def test_a_huge_thread_count_means_the_most_that_the_pool_holds(threads):
    threads(2**70)
    assert ascend_ops.get_num_threads() == 1024


def test_set_num_threads_outranks_the_environment():
    code = f"import ascend_ops; ascend_ops.set_num_threads(4); {PRINT_THREADS}"
    assert output_of(code, ASCEND_OPS_NUM_THREADS="3") == "4"


def test_our_variable_outranks_omp_num_threads():
    assert output_of(PRINT_THREADS, ASCEND_OPS_NUM_THREADS="3", OMP_NUM_THREADS="5") == "3"


@pytest.mark.parametrize("value", ["5", "5,2"])
def test_omp_num_threads_is_followed(value):
    assert output_of(PRINT_THREADS, OMP_NUM_THREADS=value) == "5"


def test_a_malformed_omp_num_threads_is_not_ours_to_refuse():
    assert output_of(PRINT_THREADS, OMP_NUM_THREADS="many") == output_of(PRINT_THREADS)


@linux_only
def test_the_default_thread_count_follows_affinity():
    allowed = os.sched_getaffinity(0)
    assert 1 <= int(output_of(PRINT_THREADS)) <= len(allowed)
    assert (
        output_of(f"import os; os.sched_setaffinity(0, [{min(allowed)}]); {PRINT_THREADS}") == "1"
    )


def version_1(quota):
    return {"cpu/job/cpu.cfs_quota_us": quota, "cpu/job/cpu.cfs_period_us": "100000"}


@pytest.mark.parametrize(
    ("membership", "files", "expected"),
    [
        ("0::/", {}, 8),
        ("0::/", {"cpu.max": "max 100000"}, 8),
        ("0::/", {"cpu.max": "250000 100000"}, 3),
        ("0::/", {"cpu.max": "1000 100000"}, 1),
        ("0::/", {"cpu.max": "6400000 100000"}, 8),
        ("0::/pod/job", {"pod/cpu.max": "200000 100000", "pod/job/cpu.max": "400000 100000"}, 2),
        ("3:cpu,cpuacct:/job", version_1("400000"), 4),
        ("3:cpu,cpuacct:/job", version_1("-1"), 8),
        ("3:cpuset:/job", version_1("400000"), 8),
    ],
)
def test_a_container_quota_limits_eight_cpus(membership, files, expected, tmp_path, monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(8)), raising=False)
    tree = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in (tree | {"proc/self/cgroup": membership}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    assert usable_cpus(tmp_path) == expected


@linux_only
def test_a_control_group_may_have_any_bytes_in_its_name(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(8)))
    group = tmp_path / "sys/fs/cgroup" / os.fsdecode(b"caf\xe9\x85")
    group.mkdir(parents=True)
    (group / "cpu.max").write_text("300000 100000")
    (tmp_path / "proc/self").mkdir(parents=True)
    (tmp_path / "proc/self/cgroup").write_bytes(b"0::/caf\xe9\x85\n")
    assert usable_cpus(tmp_path) == 3


@pytest.mark.parametrize("value", ["0", "-2", "two", "2.5", "3x"])
def test_a_malformed_thread_variable_is_named(value):
    message = import_error(ASCEND_OPS_NUM_THREADS=value)
    assert "ASCEND_OPS_NUM_THREADS" in message
    assert value in message


def test_the_widest_instruction_set_is_the_default():
    assert output_of(PRINT_ISA) == min(AVAILABLE, key=ISAS.index)


@linux_only
def test_every_instruction_set_of_this_cpu_is_available():
    flags = set(Path("/proc/cpuinfo").read_text().split())
    present = {
        "avx512": {"avx512f", "avx512bw", "avx512dq", "avx512vl"} <= flags,
        "avx2": {"avx2", "fma", "f16c"} <= flags,
        "neon": platform.machine() == "aarch64",
        "portable": True,
    }
    assert set(AVAILABLE) == {name for name in ISAS if present[name]}


@pytest.mark.parametrize("name", AVAILABLE)
def test_the_variable_forces_an_instruction_set(name):
    assert output_of(PRINT_ISA, ASCEND_OPS_ISA=name) == name


@pytest.mark.parametrize("name", ["sse9", *(name for name in ISAS if name not in AVAILABLE)])
def test_an_instruction_set_that_cannot_run_is_refused_with_the_choices(name):
    message = import_error(ASCEND_OPS_ISA=name)
    assert all(word in message for word in ["ASCEND_OPS_ISA", name, *AVAILABLE]), message


@linux_only
@pytest.mark.uninstrumented
def test_import_starts_no_thread():
    code = "import os, ascend_ops; print(len(os.listdir('/proc/self/task')))"
    assert output_of(code, ASCEND_OPS_NUM_THREADS="4") == "1"


@pytest.mark.parametrize("values", ["[0.5]", "np.ma.array([0.5])"])
def test_ml_dtypes_loads_only_when_its_types_are_wanted(values):
    code = f"""
import sys, numpy as np, ascend_ops as ao
ao.ndtri({values}), ao.backward(ao.ndtr, 1, [0.5]), ao.compare_logits([[0, 1]], [[1, 0]])
print("ml_dtypes" in sys.modules, ao.ndtri({values}, dtype="bfloat16").dtype)
print({{"bfloat16", "testing"}} <= {{*dir(ao)}}, ao.testing.ulp_error(ao.bfloat16(1), 1.0))
"""
    assert output_of(code).split() == ["False", "bfloat16", "True", "0.0"]


@each_case(PATHS)
def test_a_large_call_releases_the_gil(case):
    arrays = case.arrays(shape=THREADED_SHAPE)
    out = np.asarray(case(*arrays))  # NumPy may release the GIL while it allocates
    calling, ran = threading.Event(), threading.Event()
    bystander = threading.Thread(target=lambda: calling.wait() and ran.set())
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)  # from here on, the GIL changes hands only when it is released
    try:
        bystander.start()
        calling.set()
        for _ in range(2000):
            case(*arrays, out=out)
            if ran.is_set():
                break
        assert ran.is_set()
    finally:
        sys.setswitchinterval(interval)
        bystander.join()
