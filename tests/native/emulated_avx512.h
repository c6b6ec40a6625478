/* AVX-512 intrinsics in software, for GCC: SIMDe 0.8.2, and those that it lacks. */
#pragma once

#if !defined(__AVX2__) || !defined(__FMA__) || !defined(__F16C__)
#error "Build with -mavx2 -mfma -mf16c: without them SIMDe's multiply-add is not fused."
#endif

#define SIMDE_ENABLE_NATIVE_ALIASES
#define SIMDE_NO_INLINE /* inlined into the unrolled kernels, it takes many minutes to compile */
#include <simde/x86/avx512.h>

#include <stdint.h>

typedef int16_t int16x16 __attribute__((vector_size(32)));
typedef int32_t int32x16 __attribute__((vector_size(64)));
typedef int64_t int64x8 __attribute__((vector_size(64)));

#define _mm512_cvtepi32_epi16(x) ((__m256i) __builtin_convertvector((int32x16)(x), int16x16))
#define _mm512_cvtepi64_pd(x) __builtin_convertvector((int64x8)(x), __m512d)
#define _mm512_srai_epi64(x, count) ((__m512i)((int64x8)(x) >> (count)))
#define _mm512_cvtps_ph(x, rounding)                                                               \
    _mm256_set_m128i(_mm256_cvtps_ph(simde__m512_to_private(x).m256[1], rounding),                 \
                     _mm256_cvtps_ph(simde__m512_to_private(x).m256[0], rounding))
