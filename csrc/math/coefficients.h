/* Written by fit_coefficients.py. Coefficients run from the lowest power up. */
#pragma once

#include "simd/real.h"

// clang-format off
#if PRECISION == 32

static const real LN2 = 0x1.62e43p-1F;
static const real LN2_REST = -0x1.05c61p-29F;
static const real LN2_HIGH = 0x1.62e4p-1F;
static const real LN2_LOW = 0x1.7f7d1cp-20F;
static const real INVERSE_LN2 = 0x1.715476p+0F;
static const real SQRT_HALF = 0x1.6a09e6p-1F;
static const real SQRT_TWO_PI = 0x1.40d932p+1F;
static const real INVERSE_SQRT_TWO_PI = 0x1.988454p-2F;

/* Relative error of the fit: 3.33 * 2^-24. */
static const real LOG_COEFFICIENTS[] = {
    0x1p+0F,
    -0x1.00008p-1F,
    0x1.5557e6p-2F,
    -0x1.ff59eep-3F,
    0x1.97f534p-3F,
    -0x1.62220ap-3F,
    0x1.4973bap-3F,
    -0x1.91b6dap-4F,
};

/* Relative error of the fit: 1.00 * 2^-24. */
static const real LOG_CURVE_COEFFICIENTS[] = {
    0x1.fffffep-2F,
    -0x1.555556p-2F,
    0x1.000234p-2F,
    -0x1.999e6cp-3F,
    0x1.547a94p-3F,
    -0x1.23099p-3F,
    0x1.0d4702p-3F,
    -0x1.03e3f8p-3F,
    0x1.367cb8p-4F,
};

/* Relative error of the fit: 2.22 * 2^-24. */
static const real EXP_COEFFICIENTS[] = {
    0x1p-1F,
    0x1.5554dcp-3F,
    0x1.55558p-5F,
    0x1.120c4ep-7F,
    0x1.6c916ap-10F,
};

#endif

#if PRECISION == 64

static const real LN2 = 0x1.62e42fefa39efp-1;
static const real LN2_REST = 0x1.abc9e3b39803fp-56;
static const real LN2_HIGH = 0x1.62e42fefa38p-1;
static const real LN2_LOW = 0x1.ef35793c7673p-45;
static const real INVERSE_LN2 = 0x1.71547652b82fep+0;
static const real SQRT_HALF = 0x1.6a09e667f3bcdp-1;
static const real SQRT_TWO_PI = 0x1.40d931ff62706p+1;
static const real INVERSE_SQRT_TWO_PI = 0x1.9884533d43651p-2;

/* Relative error of the fit: 1.77 * 2^-53. */
static const real LOG_COEFFICIENTS[] = {
    0x1p+1,
    0x1.55555555538a2p-1,
    0x1.999999a2b83ffp-2,
    0x1.24924163fcdb2p-2,
    0x1.c72281ca8c095p-3,
    0x1.732b06fbdee76p-3,
    0x1.58840f2a0f8c7p-3,
};

/* Relative error of the fit: 1.00 * 2^-53. */
static const real LOG_CURVE_COEFFICIENTS[] = {
    0x1p-1,
    -0x1.5555555555544p-2,
    0x1.ffffffffff91cp-3,
    -0x1.999999999d841p-3,
    0x1.55555555e5bd5p-3,
    -0x1.24924922daa2fp-3,
    0x1.ffffff7d451a6p-4,
    -0x1.c71c7224c4355p-4,
    0x1.9999b63bf18bdp-4,
    -0x1.745d2a1a56fcdp-4,
    0x1.5551e941f4f12p-4,
    -0x1.3b0dfdef02907p-4,
    0x1.24cccc25e3cfap-4,
    -0x1.11a87836d2bf6p-4,
    0x1.fbfb24c655045p-5,
    -0x1.d26ff2be16ce2p-5,
    0x1.d1d37a32946c6p-5,
    -0x1.07899e2ad704cp-4,
    0x1.e248348ef6a62p-5,
    -0x1.a75505c440daep-6,
};

/* Relative error of the fit: 2.01 * 2^-53. */
static const real EXP_COEFFICIENTS[] = {
    0x1.0000000000001p-1,
    0x1.555555555554cp-3,
    0x1.5555555553cd2p-5,
    0x1.1111111114c4cp-7,
    0x1.6c16c178b0164p-10,
    0x1.a01a0188a1611p-13,
    0x1.a019b89fe238fp-16,
    0x1.71de63effa7fcp-19,
    0x1.2891f3da6c5d4p-22,
    0x1.ae995ea0b5dc1p-26,
};

#endif

// clang-format on
