/* What the core asks of GCC and Clang beyond C11, vector types aside. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Loops take dtypes, sizes, counts and callbacks as arguments. Forced inlining turns those into
 * constants, so each use compiles to a specialised loop. */
#define INLINE static inline __attribute__((always_inline))
#define OUT_OF_LINE static __attribute__((noinline, unused))

/* Unrolls a loop whose count is a constant once it is inlined, and at most `most`. Clang is not
 * given that number: it would unroll before inlining, and keep the leftover loop's vectors in
 * memory. */
#define PRAGMA(text) _Pragma(#text)
#ifdef __clang__
#define UNROLL_FULLY(most) PRAGMA(clang loop unroll(full))
#else
#define UNROLL_FULLY(most) PRAGMA(GCC unroll most)
#endif

/* Calls function(size, ...) with a `size` of 1, 2, 4 or 8 as a constant. */
#define WITH_CONSTANT_SIZE(function, size, ...)                                                    \
    ((size) == 1   ? function(1, __VA_ARGS__)                                                      \
     : (size) == 2 ? function(2, __VA_ARGS__)                                                      \
     : (size) == 4 ? function(4, __VA_ARGS__)                                                      \
                   : function(8, __VA_ARGS__))

/* Picks lanes from two vectors of unsigned integers. The numbers count a's lanes, then b's. */
#ifdef __clang__
#define SHUFFLE(Vector, a, b, ...) __builtin_shufflevector((Vector)(a), (Vector)(b), __VA_ARGS__)
#else
#define SHUFFLE(Vector, a, b, ...)                                                                 \
    __builtin_shuffle((Vector)(a), (Vector)(b), (Vector){__VA_ARGS__})
#endif

/* Bytes that move as one vector, at any address and whatever type they hold. */
typedef char unaligned16 __attribute__((vector_size(16), aligned(1), may_alias));
typedef char unaligned32 __attribute__((vector_size(32), aligned(1), may_alias));

/* Hides from the compiler where a value came from. It assumes that no other thread changes an
 * array, so it could otherwise load an index twice: once to check it, and again to use it. */
INLINE int64_t read_once(int64_t value) {
    __asm__("" : "+r"(value));
    return value;
}

/* Hides the size of a memset or memcpy of a few hundred bytes or less. If GCC can tell that it is
 * small, it emits x86's `rep` instructions, which take several times as long as the C library to
 * start. */
INLINE size_t for_the_c_library(ptrdiff_t bytes) { return (size_t)read_once(bytes); }

/* Hides a local variable's alignment. If it is a packed struct, the compiler then uses no
 * instruction on it that needs alignment, which tests/native/machine_code.py cannot always trace to
 * the stack. */
INLINE void *as_unaligned(void *variable) {
    __asm__("" : "+r"(variable));
    return variable;
}

enum { CACHE_LINE = 64 };

INLINE ptrdiff_t smaller(ptrdiff_t a, ptrdiff_t b) { return a < b ? a : b; }
INLINE ptrdiff_t larger(ptrdiff_t a, ptrdiff_t b) { return a > b ? a : b; }

INLINE ptrdiff_t bytes_to_cache_line(const char *at) {
    return (ptrdiff_t)(-(uintptr_t)at % CACHE_LINE);
}

/* Asks for the cache line `ahead` bytes from `at`, which need not exist. */
INLINE void prefetch(const char *at, ptrdiff_t ahead) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr): as a pointer it could leave its array
    __builtin_prefetch((const void *)((uintptr_t)at + ahead), 0, 2);
}
