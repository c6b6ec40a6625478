# Clang builds without a warning and gives the same bits.

build_copy clang clang
run_tests tests/test_same_bits.py

# The same binary on a CPU from before AVX: it must choose the portable kernels, and run.
qemu-x86_64 -cpu Nehalem "$PYTHON" -c '
import ascend_ops
from tests.workloads import operands, results
assert ascend_ops.runtime_info()["available_isas"] == ["portable"]
results(operands((5, 67)))'
