# How every C file is compiled. setup.py and library.mk both read this.

CORE_FLAGS += -std=c11 -O3 -DNDEBUG -pthread -fvisibility=hidden -Wall -Wextra

# Shortens calls into Python and libc on Linux. Elsewhere Clang would say that it has no use for it.
CORE_FLAGS += -fno-plt -Wno-unused-command-line-argument

# The header marks its functions for export, which a client of a Windows DLL must not.
CORE_FLAGS += -DASCEND_OPS_BUILDING

# The same source gives the same bits only if the compiler neither fuses nor reorders.
CORE_FLAGS += -fno-fast-math -ffp-contract=off -fno-math-errno

# Kernels interleave vectors on purpose. GCC would regroup them and run out of registers. Clang has
# no such pass.
CORE_FLAGS += -fno-tree-ter -Wno-ignored-optimization-argument

# Optimisation at link time, which packagers ask for, makes machine code that no test has read.
CORE_FLAGS += -fno-lto

# Lists the headers of each object beside it.
CORE_FLAGS += -MMD
