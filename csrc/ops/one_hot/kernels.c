/* The loops of one_hot. They copy bit patterns and do no floating-point arithmetic. */
#include "simd/back_end.h"

#include "engine/loops/storage.h"
#include "ops/one_hot/kernels.h"

static void fill(char *to, ptrdiff_t bytes, uint64_t word, bool streams) {
    uint64_t line[CACHE_LINE / sizeof word + 1]; /* a spare word, so a copy can start at any byte */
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
    for (; streams && at + CACHE_LINE <= bytes; at += CACHE_LINE) {
        UNROLLED_FOR (k, VECTORS) {
            v_stream(to + at + k * sizeof(vreal), vectors[k]);
        }
    }
    for (; at + CACHE_LINE <= bytes; at += CACHE_LINE) {
        UNROLLED_FOR (k, VECTORS) {
            v_store(to + at + k * sizeof(vreal), vectors[k]);
        }
    }
    memcpy(to + at, pattern, bytes - at);
}

/* Copies a constant number of bytes, a multiple of 16. This must not be a memcpy: GCC 12 to 14 turn
 * a loop of small memcpys into moves that need alignment, and cut large ones into pieces of 16
 * bytes. */
INLINE void move_vectors(char *to, const char *from, ptrdiff_t bytes) {
    if (bytes >= (ptrdiff_t)sizeof(vreal) && LANES > 1) {
        UNROLLED_FOR (k, bytes / (ptrdiff_t)sizeof(vreal)) {
            v_store(to + k * sizeof(vreal), v_load(from + k * sizeof(vreal)));
        }
    } else if (bytes == sizeof(unaligned32) && LANES > 1) {
        *(unaligned32 *)to = *(const unaligned32 *)from;
    } else {
        UNROLLED_FOR (k, bytes / (ptrdiff_t)sizeof(unaligned16)) {
            ((unaligned16 *)to)[k] = ((const unaligned16 *)from)[k];
        }
    }
}

/* Each row is written as `moved` bytes, which may be more than its length; the following rows
 * overwrite the excess. The last rows have no room for that, and are copied exactly. */
INLINE void copy_windows(ptrdiff_t size, ptrdiff_t moved, const char *on, ptrdiff_t depth,
                         const uint8_t *classes, ptrdiff_t count, char *to) {
    const ptrdiff_t row_bytes = depth * size;
    const ptrdiff_t with_room = moved == row_bytes ? count : count - (moved - 1) / row_bytes;
    ptrdiff_t i = 0;
#pragma GCC unroll 4
    for (; i < with_room; i++) {
        move_vectors(to + i * row_bytes, on - classes[i] * size, moved);
    }
    for (; i < count; i++) {
        memcpy(to + i * row_bytes, on - classes[i] * size, for_the_c_library(row_bytes));
    }
}

/* Each row is copied from a strip of `off` with one `on` in its middle, starting at the offset that
 * puts the `on` at the row's class. */
INLINE void write_rows(ptrdiff_t size, const struct one_hot_values *values, const uint8_t *classes,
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
        copy_windows(size, 16, on, depth, classes, count, to);
    } else if (depth * size <= 32) {
        copy_windows(size, 32, on, depth, classes, count, to);
    } else if (depth * size <= 64) {
        copy_windows(size, 64, on, depth, classes, count, to);
    } else {
        copy_windows(size, SHALLOW_ROW_BYTES, on, depth, classes, count, to);
    }
}

static void one_hot_rows(const struct one_hot_values *values, const uint8_t *classes,
                         ptrdiff_t count, char *to) {
    WITH_CONSTANT_SIZE(write_rows, values->size, values, classes, count, to);
}

/* Another thread may be changing the indices, so two reads of one index can differ. The last loop
 * clamps our own copy, so every class is at most `depth` whatever the first two loops read. */
static void one_hot_classes(const char *restrict indices, ptrdiff_t count, uint8_t depth,
                            uint8_t *restrict classes) {
    uint64_t all_bits = 0;
    for (ptrdiff_t i = 0; i < count; i++) {
        const uint64_t index = (uint64_t)index_at(indices, i);
        all_bits |= index;
        classes[i] = (uint8_t)index;
    }
    /* Nearly always every index fits a byte, and then this slower loop is not needed. */
    for (ptrdiff_t i = 0; all_bits > UINT8_MAX && i < count; i++) {
        const uint64_t index = (uint64_t)index_at(indices, i);
        classes[i] = index < depth ? (uint8_t)index : depth;
    }
    for (ptrdiff_t i = 0; i < count; i++) {
        classes[i] = classes[i] < depth ? classes[i] : depth;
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

/* Elements as wide as a lane use v_select. The compiler vectorises narrower ones well. */
INLINE void write_stripe_step(ptrdiff_t size, uint64_t on, uint64_t off,
                              const uint8_t *restrict classes, uint8_t class, char *restrict to) {
    switch (size) {
        STRIPE_CASE(uint8_t)
        STRIPE_CASE(uint16_t)
    default:; /* GCC 10 wants a statement before a pragma */
#pragma GCC unroll 8
        for (ptrdiff_t i = 0; i < STRIPE_STEP; i += LANES) {
            v_store(to + i * size,
                    v_select(v_bytes_equal(classes + i, class), splat_word(on), splat_word(off)));
        }
    }
}

/* The loop's steps are aligned to cache lines. One overlapping step at each end covers the rest. */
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

const struct one_hot_kernels KERNEL_TABLE(one_hot) = {fill, one_hot_classes, one_hot_rows,
                                                      one_hot_stripe};

#include "simd/end.h"
