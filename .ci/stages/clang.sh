# Clang's release build, on free-threaded Python.

PYTHON=$FREE_THREADED_PYTHON
build_copy clang clang
check_release_build

# The same binary on a CPU from before AVX: it must choose the portable kernels, and run.
qemu-x86_64 -cpu Nehalem "$PYTHON" -c '
import ascend_ops
from tests.workloads import operands, results
assert ascend_ops.runtime_info()["available_isas"] == ["portable"]
results(operands((5, 67)))'
