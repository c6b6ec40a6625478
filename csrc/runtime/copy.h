/* Copies a box of elements between two strided layouts. */
#pragma once

#include <stddef.h>

struct span {
    ptrdiff_t size;
    ptrdiff_t from_stride, to_stride;
};

/* Elements are 1, 2, 4 or 8 bytes. The spans, of which there may be none, are reordered. */
void copy_box(const char *from, char *to, ptrdiff_t element_size, struct span *spans, int count);
