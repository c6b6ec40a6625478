/* Copies a box of elements between two strided layouts. */
#pragma once

#include "simd/compiler.h"

#include <stdbool.h>

struct copy_axis {
    ptrdiff_t size;
    ptrdiff_t from_stride, to_stride;
};

/* Elements are 1, 2, 4 or 8 bytes. `count` may be 0, for one element. Reorders `axes`. */
void copy_box(const char *from, char *to, ptrdiff_t element_size, struct copy_axis *axes,
              int count);

/* Whether lines of `bytes`, `step` apart, are too short and far apart for a hardware prefetcher. */
static inline bool are_scattered(ptrdiff_t bytes, ptrdiff_t step) {
    enum { LONGEST = 2048 };
    return bytes <= LONGEST && (step > 2 * bytes || step < -2 * bytes);
}

/* Asks for every cache line that `bytes` touch, from `ahead` bytes beyond `start`. */
static inline void prefetch_bytes(const char *start, ptrdiff_t bytes, ptrdiff_t ahead) {
    for (ptrdiff_t at = 0; at < bytes; at += CACHE_LINE) {
        prefetch(start, ahead + at);
    }
    prefetch(start, ahead + bytes - 1);
}

/* If the lines are scattered, prefetches the one a few steps after `line`. */
static inline void prefetch_line(const char *line, ptrdiff_t bytes, ptrdiff_t step) {
    enum { LONG = 512 };
    if (are_scattered(bytes, step)) {
        prefetch_bytes(line, bytes, (bytes > LONG ? 3 : 8) * step);
    }
}
