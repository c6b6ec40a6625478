# How every C file is compiled. setup.py and library.mk both read this.

CORE_FLAGS += -std=c11 -O3 -pthread -fPIC -fvisibility=hidden -fno-plt -Wall -Wextra

# Python's own flags ask for debug information, which would be nine tenths of the extension.
CORE_FLAGS += -g0

# The same source gives the same bits only if the compiler neither fuses nor reorders.
CORE_FLAGS += -fno-fast-math -ffp-contract=off -fno-math-errno

# Kernels interleave vectors on purpose. GCC would regroup them and run out of registers. Clang has
# no such pass.
CORE_FLAGS += -fno-tree-ter -Wno-ignored-optimization-argument

# Lists the headers of each object beside it.
CORE_FLAGS += -MMD

# Each kernels.c is compiled once for each of these and each precision. platform/cpu.h agrees.
BACK_ENDS_x86_64 += avx512 avx2
BACK_ENDS_aarch64 += neon
BACK_ENDS_arm64 += neon
BACK_ENDS += portable
