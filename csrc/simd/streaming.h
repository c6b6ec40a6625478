/* Streamed (non-temporal) stores bypass the caches, which saves reading the cache lines that they
 * overwrite. Arm needs none: its cores notice long sequences of plain stores by themselves. */
#pragma once

#include "simd/compiler.h"

/* NumPy promises no more alignment than this, so wider vectors are streamed in 16-byte pieces. */
enum { STREAM_ALIGNMENT = 16 };

/* Other threads may not see streamed stores until this is called. */
INLINE void finish_streaming(void) {
#ifdef __x86_64__
    __builtin_ia32_sfence();
#endif
}
