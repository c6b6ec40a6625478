/* Streamed stores go past the caches, which saves reading the lines that they overwrite. Arm cores
 * notice runs of such stores by themselves. */
#pragma once

#include "simd/compiler.h"

/* All that NumPy promises of an array, so wider vectors stream in pieces. */
enum { STREAM_ALIGNMENT = 16 };

/* Until this, other threads may not see what was streamed. */
INLINE void finish_streaming(void) {
#ifdef __x86_64__
    __builtin_ia32_sfence();
#endif
}
