/* What the core asks of GCC and Clang beyond C11, vector types aside. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Loops take dtypes, sizes, counts and callbacks as constants, and rely on inlining to fold them.
 */
#define INLINE static inline __attribute__((always_inline))
#define OUT_OF_LINE static __attribute__((noinline, unused))

enum { CACHE_LINE = 64 };

/* Asks for the cache line `ahead` bytes from `at`, which need not exist. */
INLINE void prefetch(const char *at, ptrdiff_t ahead) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr): as a pointer it could leave its array
    __builtin_prefetch((const void *)((uintptr_t)at + ahead), 0, 2);
}
