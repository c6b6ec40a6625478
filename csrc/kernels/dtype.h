/* The element types that the core reads and writes. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum dtype {
    DTYPE_BFLOAT16,
    DTYPE_FLOAT16,
    DTYPE_FLOAT32,
    DTYPE_FLOAT64,
    DTYPE_BOOL,
    DTYPE_INT8,
    DTYPE_UINT8,
    DTYPE_INT16,
    DTYPE_UINT16,
    DTYPE_INT32,
    DTYPE_UINT32,
    DTYPE_INT64,
    DTYPE_UINT64,
};

/* Expands to X(dtype, C type) for each integer dtype. */
#define FOR_EACH_INTEGER_DTYPE(X)                                                                  \
    X(DTYPE_INT8, int8_t)                                                                          \
    X(DTYPE_UINT8, uint8_t)                                                                        \
    X(DTYPE_INT16, int16_t)                                                                        \
    X(DTYPE_UINT16, uint16_t)                                                                      \
    X(DTYPE_INT32, int32_t)                                                                        \
    X(DTYPE_UINT32, uint32_t)                                                                      \
    X(DTYPE_INT64, int64_t)                                                                        \
    X(DTYPE_UINT64, uint64_t)

static inline ptrdiff_t dtype_size(enum dtype type) {
    static const unsigned char sizes[] = {2, 2, 4, 8, 1, 1, 1, 2, 2, 4, 4, 8, 8};
    return sizes[type];
}

static inline bool dtype_is_float(enum dtype type) { return type <= DTYPE_FLOAT64; }
static inline bool dtype_is_half(enum dtype type) { return type <= DTYPE_FLOAT16; }
