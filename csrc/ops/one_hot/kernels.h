#pragma once

#include "engine/dispatch.h"
#include "simd/compiler.h"

#include <string.h>

enum { SHALLOW_ROW_BYTES = 128 };

struct one_hot_values {
    ptrdiff_t depth;
    ptrdiff_t size;   /* of an element of the result */
    uint64_t on, off; /* each filled with copies of one element */
};

/* Indices are contiguous int64, and may still lie in the user's array. */
static inline int64_t index_at(const char *indices, ptrdiff_t i) {
    int64_t index;
    memcpy(&index, indices + i * sizeof index, sizeof index);
    return index;
}

struct one_hot_kernels {
    /* Repeats eight bytes, which hold copies of one element, over whole elements. If it
     * `streams`, the caller must finish_streaming. */
    void (*fill)(char *to, ptrdiff_t bytes, uint64_t word, bool streams);
    /* Narrows indices to bytes. Any outside [0, depth) becomes `depth`. */
    void (*classes)(const char *indices, ptrdiff_t count, uint8_t depth, uint8_t *classes);
    /* Writes adjacent rows of at most SHALLOW_ROW_BYTES. */
    void (*rows)(const struct one_hot_values *values, const uint8_t *classes, ptrdiff_t count,
                 char *to);
    /* Writes adjacent elements: `on` where classes[i] equals `class`, and `off` elsewhere. An
     * element must be 1 or 2 bytes, or as wide as the float type that these kernels were built
     * for. */
    void (*stripe)(const struct one_hot_values *values, const uint8_t *classes, ptrdiff_t count,
                   uint8_t class, char *to);
};
DECLARE_KERNELS(one_hot)
