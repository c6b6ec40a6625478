/* The vocabulary: the types and operations that kernels are written in. Its scalar part is here.
 *
 * Kernels are compiled with a PRECISION (32 or 64) and one back end, which supplies:
 *
 *   LANES, vreal, vbits, vmask   `+ - * /` work on vreal, and `+ - & | ^ << >>` on vbits
 *   v_splat v_load v_store       any alignment
 *   v_stream                     a v_store that bypasses the caches: see streaming.h
 *   v_bits v_from_bits           reinterpretation
 *   v_exponent                   the bits above the mantissa, as a signed integer, made a real
 *   v_fma v_sqrt                 correctly rounded
 *   v_min v_max                  `a < b ? a : b` and `a > b ? a : b`, so `b` if either is NaN
 *   v_maximum                    NaN if either is NaN, and +0 above -0
 *   v_less v_equal v_unordered   comparisons; the first two are false for NaN
 *   v_bytes_equal                a mask of which of LANES bytes in memory equal a given one
 *   v_select                     `mask ? yes : no` in each lane
 *   m_not m_and m_any m_all      logic on masks
 *   v_store_offsets              stores a vbits for v_look_up, which reads it lane by lane
 *   v_look_up                    loads a row of a table for each lane, given its offset in bytes,
 *                                and gives a vector for each of the ROW_LENGTH columns
 *   v_load_u16 v_store_u16       float32 only: 16-bit integers to and from vbits
 *   vhalves                      float32 only: a vbits seen as uint16 lanes, with C's operators
 *   h_upper h_lower              the upper or lower halves of two vbits' lanes, alternating
 *   h_min h_max h_max_signed     of vhalves; the last reads them as int16
 *   h_subtract_to_zero           saturating subtraction of vhalves
 *   v_load_f16 v_store_f16       float32 only: float16, rounded to nearest even
 *
 * Each has one exact meaning, so every back end gives the same bits, NaN payloads aside. */
#pragma once

#include "simd/streaming.h"

#include <float.h>
#include <math.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#if PRECISION == 32
typedef float real;
typedef uint32_t real_bits;
#define BY_PRECISION(in_float32, in_float64) in_float32
#elif PRECISION == 64
typedef double real;
typedef uint64_t real_bits;
#define BY_PRECISION(in_float32, in_float64) in_float64
#else
#error "Define PRECISION as 32 or 64 before including a back end."
#endif

enum {
    MANTISSA_BITS = BY_PRECISION(23, 52),
    EXPONENT_BIAS = BY_PRECISION(127, 1023),
};

/* What v_look_up loads: 16 bytes in float32, and a cache line in float64. */
enum { ROW_LENGTH = BY_PRECISION(4, 8) };

#define REAL_MIN BY_PRECISION(FLT_MIN, DBL_MIN)
#define SIGN_BIT ((real_bits)1 << (PRECISION - 1))
#define MANTISSA_MASK (((real_bits)1 << MANTISSA_BITS) - 1)
