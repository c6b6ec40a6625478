# Clang's release build. It is made under Python 3.12 and tested under 3.11, as an abi3 wheel may be.

PYTHON=$GCC14/bin/python build_copy clang clang
check_release_build

# The same binary on a CPU from before AVX: it must choose the portable kernels, and run.
qemu-x86_64 -cpu Nehalem "$PYTHON" -c '
import ascend_ops
from tests.workloads import operands, results
assert ascend_ops.runtime_info()["available_isas"] == ["portable"]
results(operands((5, 67)))'
