/* AArch64 Advanced SIMD. real.h describes the vocabulary. */
#pragma once

#include "simd/real.h"

#include <arm_neon.h>

enum { LANES = 16 / sizeof(real) };
typedef BY_PRECISION(float32x4_t, float64x2_t) vreal;
typedef BY_PRECISION(uint32x4_t, uint64x2_t) vbits;
typedef vbits vmask;

#define OP(name) BY_PRECISION(name##_f32, name##_f64)

INLINE vreal v_splat(real x) { return OP(vdupq_n)(x); }
/* Byte loads and stores, because the typed ones let the compiler assume alignment. */
INLINE vreal v_load(const void *from) { return (vreal)vld1q_u8(from); }
INLINE void v_store(void *to, vreal x) { vst1q_u8(to, (uint8x16_t)x); }
INLINE void v_stream(void *to, vreal x) { v_store(to, x); }
INLINE vbits v_bits(vreal x) { return (vbits)x; }
INLINE vreal v_from_bits(vbits x) { return (vreal)x; }

INLINE vmask v_less(vreal a, vreal b) { return OP(vcltq)(a, b); }
INLINE vmask v_equal(vreal a, vreal b) { return OP(vceqq)(a, b); }
INLINE vmask v_unordered(vreal a, vreal b) { return ~(v_equal(a, a) & v_equal(b, b)); }
INLINE vreal v_select(vmask mask, vreal yes, vreal no) { return OP(vbslq)(mask, yes, no); }
INLINE vmask m_not(vmask mask) { return ~mask; }
INLINE vmask m_and(vmask a, vmask b) { return a & b; }
INLINE bool m_any(vmask mask) { return vmaxvq_u32((uint32x4_t)mask) != 0; }
INLINE bool m_all(vmask mask) { return vminvq_u32((uint32x4_t)mask) != 0; }

INLINE vreal v_fma(vreal a, vreal b, vreal c) { return OP(vfmaq)(c, a, b); }
INLINE vreal v_sqrt(vreal x) { return OP(vsqrtq)(x); }
/* FMIN and FMAX treat NaN and zeros differently from the vocabulary's v_min and v_max. */
INLINE vreal v_min(vreal a, vreal b) { return v_select(v_less(a, b), a, b); }
INLINE vreal v_max(vreal a, vreal b) { return v_select(v_less(b, a), a, b); }
INLINE vreal v_maximum(vreal a, vreal b) { return OP(vmaxq)(a, b); }

INLINE vmask v_bytes_equal(const void *from, uint8_t byte) {
    uint64_t bytes = 0;
    memcpy(&bytes, from, LANES);
    const uint32x4_t words = vmovl_u16(vget_low_u16(vmovl_u8(vcreate_u8(bytes))));
    return (vmask)(BY_PRECISION(words, vmovl_u32(vget_low_u32(words))) == byte);
}

INLINE void v_store_offsets(real_bits (*to)[LANES], vbits offsets) { v_store(to, (vreal)offsets); }
INLINE void v_look_up(const char *table, const real_bits *offsets, vreal columns[ROW_LENGTH]) {
#if PRECISION == 32
    const float32x4x2_t even = vzipq_f32(v_load(table + offsets[0]), v_load(table + offsets[2]));
    const float32x4x2_t odd = vzipq_f32(v_load(table + offsets[1]), v_load(table + offsets[3]));
#endif
#pragma GCC unroll 4
    for (int k = 0; k < ROW_LENGTH; k += 2) {
        const vreal a =
            BY_PRECISION(even.val[k / 2], v_load(table + offsets[0] + k * sizeof(real)));
        const vreal b = BY_PRECISION(odd.val[k / 2], v_load(table + offsets[1] + k * sizeof(real)));
        columns[k] = OP(vzip1q)(a, b);
        columns[k + 1] = OP(vzip2q)(a, b);
    }
}

#if PRECISION == 32

INLINE vreal v_exponent(vbits x) { return vcvtq_f32_s32((int32x4_t)x >> MANTISSA_BITS); }
INLINE vbits v_load_u16(const void *from) { return vmovl_u16((uint16x4_t)vld1_u8(from)); }
INLINE void v_store_u16(void *to, vbits x) { vst1_u8(to, (uint8x8_t)vmovn_u32(x)); }
INLINE vreal v_load_f16(const void *from) { return vcvt_f32_f16((float16x4_t)vld1_u8(from)); }
INLINE void v_store_f16(void *to, vreal x) { vst1_u8(to, (uint8x8_t)vcvt_f16_f32(x)); }

typedef uint16x8_t vhalves;

INLINE vhalves h_upper(vbits a, vbits b) { return vtrn2q_u16((vhalves)a, (vhalves)b); }
INLINE vhalves h_lower(vbits a, vbits b) { return vtrn1q_u16((vhalves)a, (vhalves)b); }
INLINE vhalves h_min(vhalves a, vhalves b) { return vminq_u16(a, b); }
INLINE vhalves h_max(vhalves a, vhalves b) { return vmaxq_u16(a, b); }
INLINE vhalves h_max_signed(vhalves a, vhalves b) {
    return (vhalves)vmaxq_s16((int16x8_t)a, (int16x8_t)b);
}
INLINE vhalves h_subtract_to_zero(vhalves a, vhalves b) { return vqsubq_u16(a, b); }

#else

INLINE vreal v_exponent(vbits x) { return vcvtq_f64_s64((int64x2_t)x >> MANTISSA_BITS); }

#endif

#undef OP
