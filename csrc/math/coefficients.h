/* Written by fit_coefficients.py. Coefficients run from the lowest power up. */
#pragma once

#include "simd/real.h"

// clang-format off
#if PRECISION == 32

enum { NDTRI_SHIFT = 4 };
static const real LN2 = 0x1.62e43p-1F;
static const real LN2_HIGH = 0x1.62e4p-1F;
static const real LN2_LOW = 0x1.7f7d1cp-20F;
static const real INVERSE_LN2 = 0x1.715476p+0F;
static const real SQRT_HALF = 0x1.6a09e6p-1F;
static const real NDTRI_CENTRAL_LIMIT = 0x1p-11F;
static const real NDTRI_CENTRAL_CONSTANT = 0x1.bafe9p+1F;
static const real NDTRI_TAIL_CENTRE = 0x1.ap-2F;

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

/* Relative error of the fit: 0.12 * 2^-24. */
static const real NDTRI_CENTRAL_COEFFICIENTS[] = {
    0x1.40384ep-24F,
    -0x1.6a27a4p-1F,
    0x1.29da8ep-8F,
    0x1.923edp-8F,
    0x1.e4f442p-12F,
    -0x1.3fa346p-14F,
    -0x1.fcdf56p-17F,
    0x1.c0884ep-22F,
    0x1.a08028p-22F,
    0x1.870442p-25F,
    0x1.010898p-29F,
};

/* Relative error of the fit: 0.32 * 2^-24. */
static const real NDTRI_TAIL_COEFFICIENTS[] = {
    -0x1.c7f894p-3F,
    -0x1.323aap-2F,
    0x1.837b38p+0F,
    0x1.03a22cp+0F,
    -0x1.6c19dap+1F,
    -0x1.3c093p+0F,
    0x1.91b23ep-2F,
};

#endif

#if PRECISION == 64

enum { NDTRI_SHIFT = 4 };
static const real LN2 = 0x1.62e42fefa39efp-1;
static const real LN2_HIGH = 0x1.62e42fefa38p-1;
static const real LN2_LOW = 0x1.ef35793c7673p-45;
static const real INVERSE_LN2 = 0x1.71547652b82fep+0;
static const real SQRT_HALF = 0x1.6a09e667f3bcdp-1;
static const real NDTRI_CENTRAL_LIMIT = 0x1p-11;
static const real NDTRI_CENTRAL_CONSTANT = 0x1.bafe907dae109p+1;
static const real NDTRI_TAIL_CENTRE = 0x1.6p-2;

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

/* Relative error of the fit: 0.18 * 2^-53. */
static const real NDTRI_CENTRAL_COEFFICIENTS[] = {
    -0x1.42bbedbaf9142p-53,
    -0x1.6a27a1a18aef4p-1,
    0x1.29dd61a542178p-8,
    0x1.923bc23e8f004p-8,
    0x1.e4977aefee385p-12,
    -0x1.3f6ebf36e903fp-14,
    -0x1.f4df5555674a4p-17,
    0x1.09f24793ef05bp-21,
    0x1.782867f96f37ap-22,
    0x1.cb90e828485cp-27,
    -0x1.cdb624c2ab925p-28,
    -0x1.994fa2dbcd174p-31,
    0x1.b44d84001192cp-34,
    0x1.98350400b40bfp-36,
    -0x1.8700828c5ab04p-41,
    -0x1.43982fe3db403p-41,
    -0x1.9c86ba7b94783p-46,
    0x1.bd0a98116dc91p-47,
    0x1.f60af8e917ffdp-50,
    -0x1.c852a31a449b7p-54,
    -0x1.e72ebcd4b2b5ap-55,
    -0x1.e7d8688314fa8p-58,
    -0x1.d48304e91345cp-62,
    -0x1.746ffd28f5056p-67,
};

/* Relative error of the fit: 0.41 * 2^-53. */
static const real NDTRI_TAIL_COEFFICIENTS[] = {
    -0x1.962d6111f7ae5p-3,
    -0x1.e50b8c7d4a411p-2,
    0x1.428a6ca5ffad2p+0,
    0x1.abac5ac61fd4ap+0,
    -0x1.35977d124c62dp+1,
    -0x1.c77352b8cfb9cp-1,
    -0x1.01b9106d532dbp+2,
    0x1.3d7b8ed2ab057p+3,
    0x1.396e86d5deaf9p+1,
    0x1.9fb2f44b0da6cp+2,
    -0x1.cc39b7b120da3p+5,
    0x1.ba95db1d197b2p+5,
    -0x1.da7e9e7d42fe4p+5,
    0x1.47b9d877f97e9p+8,
    -0x1.a581e7c0e33e7p+9,
    0x1.e1a42735e7c7dp+10,
    -0x1.913f3168f15fbp+11,
    -0x1.43979448f09ep+10,
    -0x1.e005209bf864cp+13,
    0x1.48212b346fd62p+17,
    -0x1.2b4b4600a9f74p+18,
};

#endif

// clang-format on
