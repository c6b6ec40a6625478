#include "ops/one_hot_shallow.h"

#include "runtime/scratch.h"

/* A width that every target moves in one instruction, and that keeps up with the caches. */
typedef uint64_t chunk __attribute__((vector_size(16)));
typedef uint8_t chunk_bytes __attribute__((vector_size(16)));

static chunk repeated(const char *value, ptrdiff_t size) {
    const uint64_t word = repeat_in_word(value, size);
    return (chunk){word, word};
}

INLINE ptrdiff_t class_or_depth(const char *indices, ptrdiff_t i, ptrdiff_t depth) {
    const uint64_t index = (uint64_t)index_at(indices, i);
    return index < (uint64_t)depth ? (ptrdiff_t)index : depth;
}

/* Rows move in whole chunks, and what runs over is overwritten by the next row. */
INLINE void copy_windows(ptrdiff_t chunks, const char *on, ptrdiff_t size, ptrdiff_t depth,
                         const char *indices, ptrdiff_t count, char *to) {
    const ptrdiff_t row_bytes = depth * size;
    const ptrdiff_t moved = chunks * (ptrdiff_t)sizeof(chunk);
    const ptrdiff_t with_room = count - (moved - 1) / row_bytes;
    ptrdiff_t i = 0;
#pragma GCC unroll 2
    for (; i < with_room; i++) {
        memcpy(to + i * row_bytes, on - class_or_depth(indices, i, depth) * size, moved);
    }
    for (; i < count; i++) {
        memcpy(to + i * row_bytes, on - class_or_depth(indices, i, depth) * size, row_bytes);
    }
}

/* Every row is a window on one strip of `off` with a single `on` in its middle. */
void write_shallow_rows(const struct one_hot *one_hot, ptrdiff_t size, const char *indices,
                        ptrdiff_t count, char *to) {
    chunk strip[2 * (SHALLOW_ROW_BYTES / sizeof(chunk))];
    const chunk off = repeated(one_hot->off, size);
    for (size_t i = 0; i < sizeof strip / sizeof *strip; i++) {
        strip[i] = off;
    }
    char *on = memcpy((char *)strip + SHALLOW_ROW_BYTES, one_hot->on, size);
    const size_t row_bytes = one_hot->depth * size;
    if (row_bytes <= sizeof(chunk)) {
        copy_windows(1, on, size, one_hot->depth, indices, count, to);
    } else if (row_bytes <= 2 * sizeof(chunk)) {
        copy_windows(2, on, size, one_hot->depth, indices, count, to);
    } else if (row_bytes <= 4 * sizeof(chunk)) {
        copy_windows(4, on, size, one_hot->depth, indices, count, to);
    } else {
        copy_windows(8, on, size, one_hot->depth, indices, count, to);
    }
}

/* Puts an element's class in each of its bytes, so that one byte-wise loop serves every dtype. */
INLINE void spread_classes(ptrdiff_t size, ptrdiff_t depth, const char *indices, ptrdiff_t count,
                           char *classes) {
#pragma GCC unroll 4
    for (ptrdiff_t i = 0; i < count; i++) {
        const uint64_t bytes = class_or_depth(indices, i, depth) * UINT64_C(0x0101010101010101);
        memcpy(classes + i * size, &bytes, size);
    }
}

INLINE chunk stripe_chunk(const char *classes, uint8_t class, chunk off, chunk flip) {
    chunk_bytes bytes;
    memcpy(&bytes, classes, sizeof bytes);
    return off ^ (flip & (chunk)(bytes == class));
}

void write_shallow_stripes(const struct one_hot *one_hot, ptrdiff_t size, const char *indices,
                           ptrdiff_t count, char *to) {
    char *classes = thread_scratch()->rows;
    if (size == 1) {
        spread_classes(1, one_hot->depth, indices, count, classes);
    } else if (size == 2) {
        spread_classes(2, one_hot->depth, indices, count, classes);
    } else if (size == 4) {
        spread_classes(4, one_hot->depth, indices, count, classes);
    } else {
        spread_classes(8, one_hot->depth, indices, count, classes);
    }
    const chunk off = repeated(one_hot->off, size);
    const chunk flip = off ^ repeated(one_hot->on, size);
    const ptrdiff_t bytes = count * size;
    const ptrdiff_t whole = bytes - bytes % (ptrdiff_t)sizeof(chunk);
    for (uint8_t class = 0; class < (uint8_t)one_hot->depth; class++) {
        char *stripe = to + class * one_hot->depth_stride;
#pragma GCC unroll 4
        for (ptrdiff_t at = 0; at < whole; at += sizeof(chunk)) {
            const chunk values = stripe_chunk(classes + at, class, off, flip);
            memcpy(stripe + at, &values, sizeof values);
        }
        if (whole < bytes) {
            const chunk values = stripe_chunk(classes + whole, class, off, flip);
            memcpy(stripe + whole, &values, bytes - whole);
        }
    }
}
