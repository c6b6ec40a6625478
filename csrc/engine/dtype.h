/* The element types that the core reads and writes. */
#pragma once

#include "include/ascend_ops.h"

/* Short names for those of the C API. */
enum dtype {
    NO_DTYPE = ASCEND_OPS_NO_DTYPE,
    DTYPE_BFLOAT16 = ASCEND_OPS_BFLOAT16,
    DTYPE_FLOAT16 = ASCEND_OPS_FLOAT16,
    DTYPE_FLOAT32 = ASCEND_OPS_FLOAT32,
    DTYPE_FLOAT64 = ASCEND_OPS_FLOAT64,
    DTYPE_BOOL = ASCEND_OPS_BOOL,
    DTYPE_INT8 = ASCEND_OPS_INT8,
    DTYPE_UINT8 = ASCEND_OPS_UINT8,
    DTYPE_INT16 = ASCEND_OPS_INT16,
    DTYPE_UINT16 = ASCEND_OPS_UINT16,
    DTYPE_INT32 = ASCEND_OPS_INT32,
    DTYPE_UINT32 = ASCEND_OPS_UINT32,
    DTYPE_INT64 = ASCEND_OPS_INT64,
    DTYPE_UINT64 = ASCEND_OPS_UINT64,
    DTYPE_FLOAT8_E4M3FN = ASCEND_OPS_FLOAT8_E4M3FN,
    DTYPE_FLOAT8_E5M2 = ASCEND_OPS_FLOAT8_E5M2,
};

enum { DTYPE_COUNT = DTYPE_FLOAT8_E5M2 + 1 };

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
    static const unsigned char sizes[DTYPE_COUNT] = {1, 2, 2, 4, 8, 1, 1, 1,
                                                     2, 2, 4, 4, 8, 8, 1, 1};
    return sizes[type];
}

/* Whether it is one of the four float dtypes that a result can have. Float8 is not among them. */
static inline bool dtype_is_float(enum dtype type) { return type <= DTYPE_FLOAT64; }
static inline bool dtype_is_half(enum dtype type) { return type <= DTYPE_FLOAT16; }
static inline bool dtype_is_float8(enum dtype type) { return type >= DTYPE_FLOAT8_E4M3FN; }

/* An integer or bool. */
static inline bool dtype_is_whole(enum dtype type) {
    return type >= DTYPE_BOOL && type <= DTYPE_UINT64;
}

static inline bool dtype_is_signed_integer(enum dtype type) {
    return type == DTYPE_INT8 || type == DTYPE_INT16 || type == DTYPE_INT32 || type == DTYPE_INT64;
}
