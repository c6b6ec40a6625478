/* Streamed (non-temporal) stores bypass the caches, which saves reading the cache lines that they
 * overwrite. Arm needs none: its cores notice long sequences of plain stores by themselves. */
#pragma once

#include "simd/compiler.h"

#include <string.h>

#ifdef __x86_64__
#include <emmintrin.h>
#endif

/* NumPy promises no more alignment than this, so wider vectors are streamed in 16-byte pieces. */
enum { STREAM_ALIGNMENT = 16 };

/* A call that moves this much overflows the last-level cache of most CPUs, so streaming pays. */
enum { STREAMED_CALL_BYTES = 32 << 20 };

/* In a shorter run, the partly written cache lines at its ends undo the gain. */
enum { SHORTEST_STREAMED_BYTES = 1024 };

/* `to` and `bytes` are multiples of STREAM_ALIGNMENT. */
INLINE void stream_aligned(char *to, const char *from, ptrdiff_t bytes) {
#ifdef __x86_64__
    for (ptrdiff_t at = 0; at < bytes; at += STREAM_ALIGNMENT) {
        _mm_stream_si128((void *)(to + at), _mm_loadu_si128((const void *)(from + at)));
    }
#else
    memcpy(to, from, bytes);
#endif
}

/* A memcpy that streams every whole cache line of `to`. */
INLINE void stream_copy(char *to, const char *from, ptrdiff_t bytes) {
    ptrdiff_t at = 0;
#ifdef __x86_64__
    at = smaller(bytes, bytes_to_cache_line(to));
    memcpy(to, from, for_the_c_library(at));
    for (; at + CACHE_LINE <= bytes; at += CACHE_LINE) {
        stream_aligned(to + at, from + at, CACHE_LINE);
    }
#endif
    memcpy(to + at, from + at, for_the_c_library(bytes - at));
}

/* Other threads may not see streamed stores until this is called. */
INLINE void finish_streaming(void) {
#ifdef __x86_64__
    __builtin_ia32_sfence();
#endif
}
