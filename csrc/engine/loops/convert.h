/* Conversions between the working precision and the other dtypes. */
#pragma once

#include "engine/loops/storage.h"

INLINE void convert_vectors(enum dtype from_type, const char *from, enum dtype to_type, char *to,
                            ptrdiff_t count) {
    const ptrdiff_t from_size = dtype_size(from_type);
    const ptrdiff_t to_size = dtype_size(to_type);
    ptrdiff_t i = 0;
    for (; i + LANES <= count; i += LANES) {
        store_vector(to_type, to + i * to_size, load_vector(from_type, from + i * from_size));
    }
    if (i + 1 == count) {
        /* A lone element is copied to every lane. Storing it over zeros, as below, would stall the
         * vector load until that narrower store had finished. */
        char copies[sizeof(vreal)];
        for (ptrdiff_t lane = 0; lane < LANES; lane++) {
            memcpy(copies + lane * from_size, from + i * from_size, from_size);
        }
        store_vector(to_type, copies, load_vector(from_type, copies));
        memcpy(to + i * to_size, copies, to_size);
    } else if (i < count) {
        char padded[sizeof(vreal)] = {0};
        memcpy(padded, from + i * from_size, (count - i) * from_size);
        store_vector(to_type, padded, load_vector(from_type, padded));
        memcpy(to + i * to_size, padded, (count - i) * to_size);
    }
}

/* The compiler vectorises these loops; C's casts round the same way whether it does or not. */
#define CAST_LOOP(From, To, expression)                                                            \
    for (ptrdiff_t i = 0; i < count; i++) {                                                        \
        From value;                                                                                \
        memcpy(&value, (const char *)from + i * sizeof value, sizeof value);                       \
        const To result = (To)(expression);                                                        \
        memcpy((char *)to + i * sizeof result, &result, sizeof result);                            \
    }

#define WIDEN_CASE(dtype, From)                                                                    \
    case dtype:                                                                                    \
        CAST_LOOP(From, real, value)                                                               \
        break;

/* Decodes a finite float8. The callers deal with infinity and NaN, where the two formats differ. */
INLINE float float8_value(uint8_t bits, int mantissa_bits, int bias) {
    const uint32_t magnitude = bits & 0x7f;
    const uint32_t rebiased = (magnitude << (23 - mantissa_bits)) + ((uint32_t)(127 - bias) << 23);
    float normal;
    memcpy(&normal, &rebiased, sizeof normal);
    const float subnormal = (float)magnitude / (float)(1 << (bias - 1 + mantissa_bits));
    const float value = magnitude >> mantissa_bits ? normal : subnormal;
    return bits & 0x80 ? -value : value;
}

INLINE float e4m3fn_value(uint8_t bits) {
    return (bits & 0x7f) == 0x7f ? NAN : float8_value(bits, 3, 7);
}

INLINE float e5m2_value(uint8_t bits) {
    const float infinity = bits & 0x80 ? -INFINITY : INFINITY;
    const float special = (bits & 0x7f) == 0x7c ? infinity : NAN;
    return (bits & 0x7f) >= 0x7c ? special : float8_value(bits, 2, 15);
}

static void widen(enum dtype type, const void *from, void *to, ptrdiff_t count) {
    switch (type) {
        FOR_EACH_INTEGER_DTYPE(WIDEN_CASE)
        WIDEN_CASE(DTYPE_FLOAT32, float)
    case DTYPE_BOOL:
        CAST_LOOP(uint8_t, real, value != 0)
        break;
    case DTYPE_FLOAT8_E4M3FN:
        CAST_LOOP(uint8_t, real, e4m3fn_value(value))
        break;
    case DTYPE_FLOAT8_E5M2:
        CAST_LOOP(uint8_t, real, e5m2_value(value))
        break;
#if PRECISION == 32
    case DTYPE_BFLOAT16:
        convert_vectors(DTYPE_BFLOAT16, from, DTYPE_REAL, to, count);
        break;
    case DTYPE_FLOAT16:
        convert_vectors(DTYPE_FLOAT16, from, DTYPE_REAL, to, count);
        break;
#endif
    default:
        break;
    }
}

#if PRECISION == 32

static void narrow(enum dtype type, const void *from, void *to, ptrdiff_t count) {
    if (type == DTYPE_BFLOAT16) {
        convert_vectors(DTYPE_REAL, from, DTYPE_BFLOAT16, to, count);
    } else {
        convert_vectors(DTYPE_REAL, from, DTYPE_FLOAT16, to, count);
    }
}

#else

/* Keeps 13 significant bits, and sets the last if any dropped bit was set. Rounding that to a half
 * type gives the same as rounding the original directly. It is exact in float32 on the way, even
 * among bfloat16's subnormals. */
INLINE double round_to_odd(uint64_t bits) {
    const uint64_t dropped = ((uint64_t)1 << 40) - 1;
    bits = (bits | ((bits & dropped) + dropped)) & ~dropped;
    double rounded;
    memcpy(&rounded, &bits, sizeof rounded);
    return rounded;
}

/* Always writes float32. For a half `type` it rounds to odd, so that the float32 `narrow`, which
 * comes next, gives the correctly rounded result. */
static void narrow(enum dtype type, const void *from, void *to, ptrdiff_t count) {
    if (dtype_is_half(type)) {
        CAST_LOOP(uint64_t, float, round_to_odd(value))
    } else {
        CAST_LOOP(double, float, value)
    }
}

#endif
