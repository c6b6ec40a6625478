/* Copies a box of elements between two strided layouts. */
#pragma once

#include "simd/compiler.h"

struct span {
    ptrdiff_t size;
    ptrdiff_t from_stride, to_stride;
};

/* Elements are 1, 2, 4 or 8 bytes. The spans, of which there may be none, are reordered. */
void copy_box(const char *from, char *to, ptrdiff_t element_size, struct span *spans, int count);

/* For a walk over separate lines, `step` bytes apart, asks for one that comes a little later. A
 * short line ends before a hardware prefetcher has locked on to it, unless the next is close by. */
static inline void prefetch_line(const char *line, ptrdiff_t bytes, ptrdiff_t step) {
    enum { LONGEST = 2048, LINES_AHEAD = 8 };
    if (bytes <= LONGEST && (step > 2 * bytes || step < -2 * bytes)) {
        for (ptrdiff_t at = 0; at < bytes; at += CACHE_LINE) {
            prefetch(line, LINES_AHEAD * step + at);
        }
        prefetch(line, LINES_AHEAD * step + bytes - 1);
    }
}
