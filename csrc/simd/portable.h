/* Plain C with one lane, for any CPU. real.h describes the vocabulary. */
#pragma once

#include "platform/soft_fma.h"
#include "simd/real.h"

enum { LANES = 1 };
typedef real vreal;
typedef real_bits vbits;
typedef bool vmask;

INLINE vreal v_splat(real x) { return x; }
INLINE vreal v_load(const void *from) {
    vreal x;
    memcpy(&x, from, sizeof x);
    return x;
}
INLINE void v_store(void *to, vreal x) { memcpy(to, &x, sizeof x); }
INLINE void v_stream(void *to, vreal x) { v_store(to, x); }
INLINE vbits v_bits(vreal x) {
    vbits bits;
    v_store(&bits, x);
    return bits;
}
INLINE vreal v_from_bits(vbits x) { return v_load(&x); }
INLINE vreal v_exponent(vbits x) {
    return (real)((BY_PRECISION(int32_t, int64_t))x >> MANTISSA_BITS);
}

INLINE vreal v_fma(vreal a, vreal b, vreal c) {
#if defined(__x86_64__) && !defined(__linux__) && !defined(__FMA__) && !defined(TARGET_PUSHED)
    return BY_PRECISION(soft_fmaf, soft_fma)(a, b, c);
#else
    return BY_PRECISION(fmaf, fma)(a, b, c);
#endif
}
INLINE vreal v_sqrt(vreal x) { return BY_PRECISION(sqrtf, sqrt)(x); }
INLINE vreal v_min(vreal a, vreal b) { return a < b ? a : b; }
INLINE vreal v_max(vreal a, vreal b) { return a > b ? a : b; }

INLINE vmask v_less(vreal a, vreal b) { return a < b; }
INLINE vmask v_equal(vreal a, vreal b) { return a == b; }
INLINE vmask v_unordered(vreal a, vreal b) { return isunordered(a, b); }
INLINE vmask v_bytes_equal(const void *from, uint8_t byte) {
    return *(const uint8_t *)from == byte;
}
INLINE vreal v_select(vmask mask, vreal yes, vreal no) { return mask ? yes : no; }
INLINE vmask m_not(vmask mask) { return !mask; }
INLINE vmask m_and(vmask a, vmask b) { return a && b; }
INLINE bool m_any(vmask mask) { return mask; }
INLINE bool m_all(vmask mask) { return mask; }

INLINE vreal v_maximum(vreal a, vreal b) {
    if (v_unordered(a, b)) {
        return NAN;
    }
    return a == b ? v_from_bits(v_bits(a) & v_bits(b)) : v_max(a, b);
}

INLINE void v_store_offsets(real_bits (*to)[LANES], vbits offsets) { **to = offsets; }
INLINE void v_look_up(const char *table, const real_bits *offsets, vreal columns[ROW_LENGTH]) {
#pragma GCC unroll 8
    for (int k = 0; k < ROW_LENGTH; k++) {
        columns[k] = v_load(table + *offsets + k * sizeof(real));
    }
}

#if PRECISION == 32

INLINE vbits v_load_u16(const void *from) {
    uint16_t x;
    memcpy(&x, from, sizeof x);
    return x;
}
INLINE void v_store_u16(void *to, vbits x) {
    const uint16_t low = (uint16_t)x;
    memcpy(to, &low, sizeof low);
}

INLINE vreal v_load_f16(const void *from) {
    const vbits half = v_load_u16(from);
    const vbits fields = (half & 0x7fff) << 13;
    /* Multiplying moves the exponent to float32's bias and normalises a subnormal. */
    const vbits magnitude =
        (half & 0x7c00) == 0x7c00 ? fields | 0x7f800000 : v_bits(v_from_bits(fields) * 0x1p112F);
    return v_from_bits(magnitude | (half & 0x8000) << 16);
}

INLINE void v_store_f16(void *to, vreal x) {
    const vbits magnitude = v_bits(x) & ~SIGN_BIT;
    vbits half;
    if (isnan(x)) {
        half = 0x7e00;
    } else if (magnitude >= v_bits(0x1p16F)) {
        half = 0x7c00;
    } else if (magnitude < v_bits(0x1p-14F)) {
        /* The last bit of 0.5 is worth float16's smallest subnormal, so the addition rounds. */
        half = v_bits(v_from_bits(magnitude) + 0.5F) - v_bits(0.5F);
    } else {
        half = (magnitude - (112U << 23) + 0xfff + (magnitude >> 13 & 1)) >> 13;
    }
    v_store_u16(to, half | (v_bits(x) & SIGN_BIT) >> 16);
}

typedef uint16_t vhalves __attribute__((vector_size(4)));

INLINE vhalves h_upper(vbits a, vbits b) { return (vhalves)(a >> 16 | (b & 0xffff0000)); }
INLINE vhalves h_lower(vbits a, vbits b) { return (vhalves)((a & 0xffff) | b << 16); }
INLINE vhalves h_min(vhalves a, vhalves b) { return b ^ ((a ^ b) & (vhalves)(a < b)); }
INLINE vhalves h_max(vhalves a, vhalves b) { return b ^ ((a ^ b) & (vhalves)(a > b)); }
INLINE vhalves h_max_signed(vhalves a, vhalves b) { return h_max(a ^ 0x8000, b ^ 0x8000) ^ 0x8000; }
INLINE vhalves h_subtract_to_zero(vhalves a, vhalves b) { return h_max(a, b) - b; }

#endif
