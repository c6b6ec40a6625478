/* The loops of one_hot. They only move bits. */
#pragma once

#include "kernels/storage.h"

INLINE ptrdiff_t bytes_to_cache_line(const char *at) {
    return (ptrdiff_t)(-(uintptr_t)at % CACHE_LINE);
}

static void fill(char *to, ptrdiff_t bytes, uint64_t word) {
    uint64_t line[CACHE_LINE / sizeof word + 1]; /* a line of the pattern from any of its bytes */
    for (size_t i = 0; i < sizeof line / sizeof word; i++) {
        line[i] = word;
    }
    /* Stores that straddle cache lines cost double, so the loop starts at the first boundary. */
    const ptrdiff_t head = smaller(bytes, bytes_to_cache_line(to));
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

/* memcpy of a constant size, which GCC would cut into pieces of 16 bytes. */
INLINE void move_vectors(char *to, const char *from, ptrdiff_t bytes) {
    if (bytes < (ptrdiff_t)sizeof(vreal) || LANES == 1) {
        memcpy(to, from, bytes);
        return;
    }
    UNROLLED_FOR (k, bytes / (ptrdiff_t)sizeof(vreal)) {
        v_store(to + k * sizeof(vreal), v_load(from + k * sizeof(vreal)));
    }
}

INLINE uint64_t all_bits_of(const char *indices, ptrdiff_t count) {
    uint64_t bits = 0;
#pragma GCC unroll 4
    for (ptrdiff_t i = 0; i < count; i++) {
        bits |= (uint64_t)index_at(indices, i);
    }
    return bits;
}

INLINE ptrdiff_t index_up_to(const char *indices, ptrdiff_t i, ptrdiff_t limit) {
    const uint64_t index = (uint64_t)index_at(indices, i);
    return index < (uint64_t)limit ? (ptrdiff_t)index : limit;
}

/* Each row is written as `moved` bytes, and what runs over is overwritten by the next. */
INLINE void copy_windows(ptrdiff_t size, ptrdiff_t moved, const char *on, ptrdiff_t depth,
                         const char *indices, ptrdiff_t count, char *to) {
    const ptrdiff_t row_bytes = depth * size;
    const ptrdiff_t with_room = moved == row_bytes ? count : count - (moved - 1) / row_bytes;
    const bool within_strip = all_bits_of(indices, count) < (uint64_t)(SHALLOW_ROW_BYTES / size);
    ptrdiff_t i = 0;
    if (within_strip) {
#pragma GCC unroll 4
        for (; i < with_room; i++) {
            move_vectors(to + i * row_bytes, on - index_at(indices, i) * size, moved);
        }
    }
    for (; i < with_room; i++) {
        move_vectors(to + i * row_bytes, on - index_up_to(indices, i, depth) * size, moved);
    }
    for (; i < count; i++) {
        memcpy(to + i * row_bytes, on - index_up_to(indices, i, depth) * size, row_bytes);
    }
}

/* Every row is a window on one strip of `off` with a single `on` in its middle. */
INLINE void write_rows(ptrdiff_t size, const struct one_hot_values *values, const char *indices,
                       ptrdiff_t count, char *to) {
    /* With `on` in the middle of a cache line, no window of half a line straddles two. */
    enum { MIDDLE = SHALLOW_ROW_BYTES + CACHE_LINE / 2 };
    _Alignas(CACHE_LINE) uint64_t strip[2 * (MIDDLE / sizeof(uint64_t))];
    for (size_t i = 0; i < sizeof strip / sizeof *strip; i++) {
        strip[i] = values->off;
    }
    const char *on = memcpy((char *)strip + MIDDLE, &values->on, size);
    const ptrdiff_t depth = values->depth;

    if (depth * size <= 16) {
        copy_windows(size, 16, on, depth, indices, count, to);
    } else if (depth * size <= 32) {
        copy_windows(size, 32, on, depth, indices, count, to);
    } else if (depth * size <= 64) {
        copy_windows(size, 64, on, depth, indices, count, to);
    } else {
        copy_windows(size, SHALLOW_ROW_BYTES, on, depth, indices, count, to);
    }
}

static void one_hot_rows(const struct one_hot_values *values, const char *indices, ptrdiff_t count,
                         char *to) {
    WITH_CONSTANT_SIZE(write_rows, values->size, values, indices, count, to);
}

/* Nearly always every index fits a byte, and then no comparison is needed. */
static void one_hot_classes(const char *restrict indices, ptrdiff_t count,
                            uint8_t *restrict classes) {
    uint64_t all_bits = 0;
    for (ptrdiff_t i = 0; i < count; i++) {
        all_bits |= (uint64_t)index_at(indices, i);
        classes[i] = (uint8_t)index_at(indices, i);
    }
    for (ptrdiff_t i = 0; all_bits > UINT8_MAX && i < count; i++) {
        classes[i] = (uint8_t)index_up_to(indices, i, UINT8_MAX);
    }
}

enum { STRIPE_STEP = 32 };

INLINE vreal splat_word(uint64_t word) {
    const vbits zeros = {0};
    return v_from_bits(zeros | (real_bits)word);
}

#define STRIPE_CASE(Element)                                                                       \
    case sizeof(Element):                                                                          \
        _Pragma("GCC unroll 1") for (int i = 0; i < STRIPE_STEP; i++) {                            \
            const Element value = classes[i] == class ? (Element)on : (Element)off;                \
            memcpy(to + i * sizeof value, &value, sizeof value);                                   \
        }                                                                                          \
        break;

/* Elements as wide as a lane are selected as lanes. The compiler vectorises narrower ones well. */
INLINE void write_stripe_step(ptrdiff_t size, uint64_t on, uint64_t off,
                              const uint8_t *restrict classes, uint8_t class, char *restrict to) {
    switch (size) {
        STRIPE_CASE(uint8_t)
        STRIPE_CASE(uint16_t)
    default:
#pragma GCC unroll 8
        for (ptrdiff_t i = 0; i < STRIPE_STEP; i += LANES) {
            v_store(to + i * size,
                    v_select(v_bytes_equal(classes + i, class), splat_word(on), splat_word(off)));
        }
    }
}

/* The first and last steps overlap the others, which start on cache lines. */
INLINE void write_stripe(ptrdiff_t size, struct one_hot_values values, const uint8_t *classes,
                         ptrdiff_t count, uint8_t class, char *to) {
    const ptrdiff_t last = count - STRIPE_STEP;
    write_stripe_step(size, values.on, values.off, classes, class, to);
    for (ptrdiff_t i = bytes_to_cache_line(to) / size % STRIPE_STEP; i < last; i += STRIPE_STEP) {
        write_stripe_step(size, values.on, values.off, classes + i, class, to + i * size);
    }
    write_stripe_step(size, values.on, values.off, classes + last, class, to + last * size);
}

static void one_hot_stripe(const struct one_hot_values *values, const uint8_t *classes,
                           ptrdiff_t count, uint8_t class, char *to) {
    if (count < STRIPE_STEP) {
        for (ptrdiff_t i = 0; i < count; i++) {
            memcpy(to + i * values->size, classes[i] == class ? &values->on : &values->off,
                   values->size);
        }
    } else if (values->size == 1) {
        write_stripe(1, *values, classes, count, class, to);
    } else if (values->size == 2) {
        write_stripe(2, *values, classes, count, class, to);
    } else {
        write_stripe(sizeof(real), *values, classes, count, class, to);
    }
}
