/* memset for a pattern of eight bytes. */
#pragma once

#include "kernels/storage.h"

static void fill(char *to, ptrdiff_t bytes, uint64_t word) {
    uint64_t line[CACHE_LINE / sizeof word + 1]; /* a line of the pattern from any of its bytes */
    for (size_t i = 0; i < sizeof line / sizeof word; i++) {
        line[i] = word;
    }
    /* Stores that straddle cache lines cost double, so the loop starts at the first boundary. */
    const ptrdiff_t head = at_most(bytes, (ptrdiff_t)(-(uintptr_t)to % CACHE_LINE));
    const char *pattern = (const char *)line + head % sizeof word;
    enum { VECTORS = CACHE_LINE / sizeof(vreal) };
    vreal vectors[VECTORS];
    memcpy(vectors, pattern, CACHE_LINE);
    memcpy(to, line, head);
    ptrdiff_t at = head;
    for (; at + CACHE_LINE <= bytes; at += CACHE_LINE) {
        UNROLLED_FOR (k, VECTORS) {
            v_store(to + at + k * sizeof(vreal), vectors[k]);
        }
    }
    memcpy(to + at, pattern, bytes - at);
}
