/* For a kernels.c that defines ONE_LANE, to work on single numbers. It gets portable.h in every
 * back end. For AVX2 and AVX-512 the target is raised, so that fma is an instruction and not a call
 * to the C library. */
#pragma once

#include "simd/real.h"

#define HAS_FMA(back_end) JOIN_HAS_FMA(back_end)
#define JOIN_HAS_FMA(back_end) HAS_FMA_##back_end
#define HAS_FMA_avx2 1
#define HAS_FMA_avx512 1

#if HAS_FMA(BACK_END) && defined(__clang__)
#pragma clang attribute push(__attribute__((target("avx2,fma"))), apply_to = function)
#define TARGET_PUSHED
#elif HAS_FMA(BACK_END)
#pragma GCC target("avx2,fma")
#endif

#include "simd/portable.h"
