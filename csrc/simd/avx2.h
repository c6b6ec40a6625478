/* AVX2 with FMA and F16C. real.h describes the vocabulary. */
#pragma once

#include "simd/real.h"

#include <immintrin.h>

#ifdef __clang__
#pragma clang attribute push(__attribute__((target("avx2,fma,f16c"))), apply_to = function)
#define TARGET_PUSHED
#else
#pragma GCC target("avx2,fma,f16c")
#endif

enum { LANES = 32 / sizeof(real) };
typedef BY_PRECISION(__m256, __m256d) vreal;
typedef real_bits vbits __attribute__((vector_size(32)));
typedef vreal vmask;

#define OP(name) BY_PRECISION(_mm256_##name##_ps, _mm256_##name##_pd)

INLINE vreal v_splat(real x) { return OP(set1)(x); }
INLINE vreal v_load(const void *from) { return OP(loadu)(from); }
INLINE void v_store(void *to, vreal x) { OP(storeu)(to, x); }
INLINE void v_stream(void *to, vreal x) {
    _mm_stream_si128(to, _mm256_castsi256_si128((__m256i)x));
    _mm_stream_si128((__m128i *)to + 1, _mm256_extracti128_si256((__m256i)x, 1));
}
INLINE vbits v_bits(vreal x) { return (vbits)x; }
INLINE vreal v_from_bits(vbits x) { return (vreal)x; }

INLINE vreal v_fma(vreal a, vreal b, vreal c) { return OP(fmadd)(a, b, c); }
INLINE vreal v_sqrt(vreal x) { return OP(sqrt)(x); }
INLINE vreal v_min(vreal a, vreal b) { return OP(min)(a, b); }
INLINE vreal v_max(vreal a, vreal b) { return OP(max)(a, b); }

INLINE vmask v_less(vreal a, vreal b) { return OP(cmp)(a, b, _CMP_LT_OQ); }
INLINE vmask v_equal(vreal a, vreal b) { return OP(cmp)(a, b, _CMP_EQ_OQ); }
INLINE vmask v_unordered(vreal a, vreal b) { return OP(cmp)(a, b, _CMP_UNORD_Q); }
INLINE vreal v_select(vmask mask, vreal yes, vreal no) { return OP(blendv)(no, yes, mask); }
INLINE vmask m_not(vmask mask) { return (vmask)~v_bits(mask); }
INLINE vmask m_and(vmask a, vmask b) { return (vmask)(v_bits(a) & v_bits(b)); }
INLINE bool m_any(vmask mask) { return OP(movemask)(mask) != 0; }
INLINE bool m_all(vmask mask) { return OP(movemask)(mask) == (1 << LANES) - 1; }

/* Computes -min(-a, -b). min(x, y) and min(y, x) differ only for zeros of opposite sign and for
 * NaN, and ORing them then gives -0 and NaN. In nested calls, the inner negations cancel. */
INLINE vreal v_maximum(vreal a, vreal b) {
    const vreal x = v_from_bits(v_bits(a) ^ SIGN_BIT);
    const vreal y = v_from_bits(v_bits(b) ^ SIGN_BIT);
    return v_from_bits((v_bits(v_min(x, y)) | v_bits(v_min(y, x))) ^ SIGN_BIT);
}

/* The barrier makes the lanes be read back from memory. Extracting them would occupy the vector
 * units. */
INLINE void v_store_offsets(real_bits (*to)[LANES], vbits offsets) {
    v_store(to, v_from_bits(offsets));
    __asm__("" : "+m"(*to));
}

/* Loading each lane's row and transposing is quicker than the gather instructions. */
INLINE void v_look_up(const char *table, const real_bits *offsets, vreal columns[ROW_LENGTH]) {
#define TWO_ROWS(lower, upper)                                                                     \
    BY_PRECISION(_mm256_loadu2_m128, _mm256_loadu2_m128d)                                          \
    ((const real *)(table + offsets[upper]), (const real *)(table + offsets[lower]))
#if PRECISION == 32
    const vreal rows[] = {TWO_ROWS(0, 4), TWO_ROWS(1, 5), TWO_ROWS(2, 6), TWO_ROWS(3, 7)};
    const vreal lows[] = {OP(unpacklo)(rows[0], rows[1]), OP(unpacklo)(rows[2], rows[3])};
    const vreal highs[] = {OP(unpackhi)(rows[0], rows[1]), OP(unpackhi)(rows[2], rows[3])};
    columns[0] = OP(shuffle)(lows[0], lows[1], 0x44);
    columns[1] = OP(shuffle)(lows[0], lows[1], 0xee);
    columns[2] = OP(shuffle)(highs[0], highs[1], 0x44);
    columns[3] = OP(shuffle)(highs[0], highs[1], 0xee);
#else
#pragma GCC unroll 4
    for (int k = 0; k < ROW_LENGTH; k += 2, table += 2 * sizeof(real)) {
        const vreal even = TWO_ROWS(0, 2);
        const vreal odd = TWO_ROWS(1, 3);
        columns[k] = OP(unpacklo)(even, odd);
        columns[k + 1] = OP(unpackhi)(even, odd);
    }
#endif
#undef TWO_ROWS
}

#if PRECISION == 32

INLINE vreal v_exponent(vbits x) {
    return _mm256_cvtepi32_ps(_mm256_srai_epi32((__m256i)x, MANTISSA_BITS));
}
INLINE vmask v_bytes_equal(const void *from, uint8_t byte) {
    return (vmask)_mm256_cmpeq_epi32(_mm256_cvtepu8_epi32(_mm_loadu_si64(from)),
                                     _mm256_set1_epi32(byte));
}
INLINE vbits v_load_u16(const void *from) {
    return (vbits)_mm256_cvtepu16_epi32(_mm_loadu_si128(from));
}
INLINE void v_store_u16(void *to, vbits x) {
    _mm_storeu_si128(to, _mm_packus_epi32(_mm256_castsi256_si128((__m256i)x),
                                          _mm256_extracti128_si256((__m256i)x, 1)));
}
INLINE vreal v_load_f16(const void *from) { return _mm256_cvtph_ps(_mm_loadu_si128(from)); }
INLINE void v_store_f16(void *to, vreal x) {
    _mm_storeu_si128(to, _mm256_cvtps_ph(x, _MM_FROUND_TO_NEAREST_INT));
}

typedef uint16_t vhalves __attribute__((vector_size(32)));

#define HALVES_OP(name, a, b) ((vhalves)_mm256_##name((__m256i)(a), (__m256i)(b)))
INLINE vhalves h_upper(vbits a, vbits b) {
    return (vhalves)_mm256_blend_epi16((__m256i)(a >> 16), (__m256i)b, 0xaa);
}
INLINE vhalves h_lower(vbits a, vbits b) {
    return (vhalves)_mm256_blend_epi16((__m256i)a, (__m256i)(b << 16), 0xaa);
}
INLINE vhalves h_min(vhalves a, vhalves b) { return HALVES_OP(min_epu16, a, b); }
INLINE vhalves h_max(vhalves a, vhalves b) { return HALVES_OP(max_epu16, a, b); }
INLINE vhalves h_max_signed(vhalves a, vhalves b) { return HALVES_OP(max_epi16, a, b); }
INLINE vhalves h_subtract_to_zero(vhalves a, vhalves b) { return HALVES_OP(subs_epu16, a, b); }
#undef HALVES_OP

#else

/* AVX2 cannot convert 64-bit integers. The XOR puts the 12 bits, plus 2048 to make them unsigned,
 * in the mantissa of 2^52, and the subtraction removes both offsets. */
INLINE vreal v_exponent(vbits x) {
    const vreal zero_point = v_splat(0x1p52 + 2048);
    return v_from_bits((x >> MANTISSA_BITS) ^ v_bits(zero_point)) - zero_point;
}
INLINE vmask v_bytes_equal(const void *from, uint8_t byte) {
    int32_t bytes;
    memcpy(&bytes, from, sizeof bytes);
    return (vmask)_mm256_cmpeq_epi64(_mm256_cvtepu8_epi64(_mm_cvtsi32_si128(bytes)),
                                     _mm256_set1_epi64x(byte));
}

#endif

#undef OP
