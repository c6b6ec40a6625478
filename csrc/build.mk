# How every C file is compiled. setup.py and library.mk both read this.

CORE_FLAGS += -std=c11 -O3 -DNDEBUG -pthread -fvisibility=hidden -Wall -Wextra

# -fno-plt shortens calls into Python and libc on Linux. Elsewhere Clang would warn that it is
# unused.
CORE_FLAGS += -fno-plt -Wno-unused-command-line-argument

# Makes ascend_ops.h mark its functions for export from a Windows DLL. A client leaves this unset.
CORE_FLAGS += -DASCEND_OPS_BUILDING

# The same source gives the same bits only if the compiler neither fuses nor reorders.
CORE_FLAGS += -fno-fast-math -ffp-contract=off -fno-math-errno

# Kernels interleave work on several vectors on purpose. GCC's -ftree-ter would undo that, and run
# out of registers. Clang has no such pass.
CORE_FLAGS += -fno-tree-ter -Wno-ignored-optimization-argument

# Packagers ask for link-time optimisation, but CI never checks the machine code that it makes.
CORE_FLAGS += -fno-lto

# Lists the headers of each object beside it.
CORE_FLAGS += -MMD
