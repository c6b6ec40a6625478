/* AVX-512 F, BW, DQ and VL. real.h describes the vocabulary. */
#pragma once

#include "simd/real.h"

/* Tests on a CPU without AVX-512 name a header that provides the intrinsics in software. */
#ifdef ASCEND_OPS_EMULATED_AVX512
#include ASCEND_OPS_EMULATED_AVX512
#else
#include <immintrin.h>
#ifdef __clang__
#pragma clang attribute push(                                                                      \
    __attribute__((target("avx512f,avx512bw,avx512dq,avx512vl,fma,f16c"))), apply_to = function)
#define TARGET_PUSHED
#else
#pragma GCC target("avx512f,avx512bw,avx512dq,avx512vl,fma,f16c")
#endif
#endif

enum { LANES = 64 / sizeof(real) };
typedef BY_PRECISION(__m512, __m512d) vreal;
typedef real_bits vbits __attribute__((vector_size(64)));
typedef BY_PRECISION(uint16_t, uint8_t) vmask;

#define OP(name) BY_PRECISION(_mm512_##name##_ps, _mm512_##name##_pd)
#define COMPARE BY_PRECISION(_mm512_cmp_ps_mask, _mm512_cmp_pd_mask)

INLINE vreal v_splat(real x) { return OP(set1)(x); }
INLINE vreal v_load(const void *from) { return OP(loadu)(from); }
INLINE void v_store(void *to, vreal x) { OP(storeu)(to, x); }
INLINE void v_stream(void *to, vreal x) {
    _mm_stream_si128(to, _mm512_castsi512_si128((__m512i)x));
    _mm_stream_si128((__m128i *)to + 1, _mm512_extracti32x4_epi32((__m512i)x, 1));
    _mm_stream_si128((__m128i *)to + 2, _mm512_extracti32x4_epi32((__m512i)x, 2));
    _mm_stream_si128((__m128i *)to + 3, _mm512_extracti32x4_epi32((__m512i)x, 3));
}
INLINE vbits v_bits(vreal x) { return (vbits)x; }
INLINE vreal v_from_bits(vbits x) { return (vreal)x; }

INLINE vreal v_fma(vreal a, vreal b, vreal c) { return OP(fmadd)(a, b, c); }
INLINE vreal v_sqrt(vreal x) { return OP(sqrt)(x); }
INLINE vreal v_min(vreal a, vreal b) { return OP(min)(a, b); }
INLINE vreal v_max(vreal a, vreal b) { return OP(max)(a, b); }

INLINE vmask v_less(vreal a, vreal b) { return COMPARE(a, b, _CMP_LT_OQ); }
INLINE vmask v_equal(vreal a, vreal b) { return COMPARE(a, b, _CMP_EQ_OQ); }
INLINE vmask v_unordered(vreal a, vreal b) { return COMPARE(a, b, _CMP_UNORD_Q); }
INLINE vreal v_select(vmask mask, vreal yes, vreal no) { return OP(mask_blend)(mask, no, yes); }
INLINE vmask m_not(vmask mask) { return (vmask)~mask; }
INLINE vmask m_and(vmask a, vmask b) { return a & b; }
INLINE bool m_any(vmask mask) { return mask != 0; }
INLINE bool m_all(vmask mask) { return mask == (1 << LANES) - 1; }

/* avx2.h explains this. */
INLINE vreal v_maximum(vreal a, vreal b) {
    const vreal x = v_from_bits(v_bits(a) ^ SIGN_BIT);
    const vreal y = v_from_bits(v_bits(b) ^ SIGN_BIT);
    return v_from_bits((v_bits(v_min(x, y)) | v_bits(v_min(y, x))) ^ SIGN_BIT);
}

/* As in avx2.h, but in halves: Intel's CPUs stall on a load from a recent store's upper half. */
INLINE void v_store_offsets(real_bits (*to)[LANES], vbits offsets) {
    _mm256_storeu_si256((__m256i *)to, _mm512_castsi512_si256((__m512i)offsets));
    _mm256_storeu_si256((__m256i *)to + 1, _mm512_extracti64x4_epi64((__m512i)offsets, 1));
    __asm__("" : "+m"(*to));
}

INLINE void v_look_up(const char *table, const real_bits *offsets, vreal columns[ROW_LENGTH]) {
    vreal rows[4];
#if PRECISION == 32
#define ROW(lane) _mm_loadu_ps((const real *)(table + offsets[lane]))
#pragma GCC unroll 4
    for (int k = 0; k < 4; k++) {
        rows[k] = _mm512_insertf32x4(_mm512_castps128_ps512(ROW(k)), ROW(k + 4), 1);
        rows[k] = _mm512_insertf32x4(_mm512_insertf32x4(rows[k], ROW(k + 8), 2), ROW(k + 12), 3);
    }
    const vreal lows[] = {OP(unpacklo)(rows[0], rows[1]), OP(unpacklo)(rows[2], rows[3])};
    const vreal highs[] = {OP(unpackhi)(rows[0], rows[1]), OP(unpackhi)(rows[2], rows[3])};
    columns[0] = OP(shuffle)(lows[0], lows[1], 0x44);
    columns[1] = OP(shuffle)(lows[0], lows[1], 0xee);
    columns[2] = OP(shuffle)(highs[0], highs[1], 0x44);
    columns[3] = OP(shuffle)(highs[0], highs[1], 0xee);
#else
#define ROW(lane) _mm256_loadu_pd((const real *)(table + offsets[lane]))
#pragma GCC unroll 2
    for (int first = 0; first < ROW_LENGTH; first += 4, table += 4 * sizeof(real)) {
#pragma GCC unroll 4
        for (int k = 0; k < 4; k++) {
            const int lane = k + (k & 2); /* the order that the shuffles below undo */
            rows[k] = _mm512_insertf64x4(_mm512_castpd256_pd512(ROW(lane)), ROW(lane + 2), 1);
        }
        const vreal evens[] = {OP(unpacklo)(rows[0], rows[1]), OP(unpacklo)(rows[2], rows[3])};
        const vreal odds[] = {OP(unpackhi)(rows[0], rows[1]), OP(unpackhi)(rows[2], rows[3])};
        columns[first] = _mm512_shuffle_f64x2(evens[0], evens[1], 0x88);
        columns[first + 1] = _mm512_shuffle_f64x2(odds[0], odds[1], 0x88);
        columns[first + 2] = _mm512_shuffle_f64x2(evens[0], evens[1], 0xdd);
        columns[first + 3] = _mm512_shuffle_f64x2(odds[0], odds[1], 0xdd);
    }
#endif
#undef ROW
}

#if PRECISION == 32

INLINE vreal v_exponent(vbits x) {
    return _mm512_cvtepi32_ps(_mm512_srai_epi32((__m512i)x, MANTISSA_BITS));
}
INLINE vmask v_bytes_equal(const void *from, uint8_t byte) {
    return (vmask)_mm_movemask_epi8(
        _mm_cmpeq_epi8(_mm_loadu_si128(from), _mm_set1_epi8((char)byte)));
}
INLINE vbits v_load_u16(const void *from) {
    return (vbits)_mm512_cvtepu16_epi32(_mm256_loadu_si256(from));
}
INLINE void v_store_u16(void *to, vbits x) {
    _mm256_storeu_si256(to, _mm512_cvtepi32_epi16((__m512i)x));
}
INLINE vreal v_load_f16(const void *from) { return _mm512_cvtph_ps(_mm256_loadu_si256(from)); }
INLINE void v_store_f16(void *to, vreal x) {
    _mm256_storeu_si256(to, _mm512_cvtps_ph(x, _MM_FROUND_TO_NEAREST_INT));
}

typedef uint16_t vhalves __attribute__((vector_size(64)));

#define HALVES_OP(name, a, b) ((vhalves)_mm512_##name((__m512i)(a), (__m512i)(b)))
INLINE vhalves h_upper(vbits a, vbits b) { return (vhalves)(a >> 16 | (b & 0xffff0000)); }
INLINE vhalves h_lower(vbits a, vbits b) { return (vhalves)((a & 0xffff) | b << 16); }
INLINE vhalves h_min(vhalves a, vhalves b) { return HALVES_OP(min_epu16, a, b); }
INLINE vhalves h_max(vhalves a, vhalves b) { return HALVES_OP(max_epu16, a, b); }
INLINE vhalves h_max_signed(vhalves a, vhalves b) { return HALVES_OP(max_epi16, a, b); }
INLINE vhalves h_subtract_to_zero(vhalves a, vhalves b) { return HALVES_OP(subs_epu16, a, b); }
#undef HALVES_OP

#else

INLINE vreal v_exponent(vbits x) {
    return _mm512_cvtepi64_pd(_mm512_srai_epi64((__m512i)x, MANTISSA_BITS));
}
INLINE vmask v_bytes_equal(const void *from, uint8_t byte) {
    return (vmask)_mm_movemask_epi8(
        _mm_cmpeq_epi8(_mm_loadu_si64(from), _mm_set1_epi8((char)byte)));
}

#endif

#undef COMPARE
#undef OP
