/* Written by fit_normal_tables.py. */
#pragma once

#include "math/piecewise.h"

// clang-format off
#if PRECISION == 32

extern const uint32_t NORMAL_TAIL_32[2048][4];
#define TAIL ((struct pieces){NORMAL_TAIL_32, 2048, 0x1p-7F, 0x0p+0F, 0x0p+0F, 0x1.c7cp+3F})
extern const uint32_t NORMAL_LOG_NDTR_32[1024][4];
#define LOG_NDTR ((struct pieces){NORMAL_LOG_NDTR_32, 1024, 0x1p-6F, 0x0p+0F, -0x1.8p+2F, 0x1.8p+2F})
extern const uint32_t NORMAL_SCALED_TAIL_32[256][4];
#define SCALED_TAIL ((struct pieces){NORMAL_SCALED_TAIL_32, 256, 0x0p+0F, 0x1p+1F, 0x0p+0F, 0x1.4p+5F})
extern const uint32_t NORMAL_SLOPE_BY_MASS_32[512][4];
#define SLOPE_BY_MASS ((struct pieces){NORMAL_SLOPE_BY_MASS_32, 512, 0x0p+0F, 0x0p+0F, 0x1p-17F, 0x1p-1F})
extern const uint32_t NORMAL_SLOPE_BY_RARITY_32[1024][4];
#define SLOPE_BY_RARITY ((struct pieces){NORMAL_SLOPE_BY_RARITY_32, 1024, 0x0p+0F, 0x0p+0F, 0x1p-17F, 0x1p+15F})

static const real TAIL_UNSCALE = 0x1p-64F;
static const real FAR_TAIL_START = 6;
/* Relative error of the fit: 0.78 * 2^-24. */
static const real FAR_TAIL_COEFFICIENTS[] = {
    0x1.988452p-2F,
    -0x1.987fd4p-2F,
    0x1.315468p+0F,
    -0x1.655252p+2F,
    0x1.7f30aep+4F,
};

#endif

#if PRECISION == 64

extern const uint64_t NORMAL_TAIL_64[512][8];
#define TAIL ((struct pieces){NORMAL_TAIL_64, 512, 0x1p-6, 0x0p+0, 0x0p+0, 0x1.ffp+2})
extern const uint64_t NORMAL_LOG_NDTR_64[1024][8];
#define LOG_NDTR ((struct pieces){NORMAL_LOG_NDTR_64, 1024, 0x1p-6, 0x0p+0, -0x1.8p+2, 0x1.8p+2})
extern const uint64_t NORMAL_SCALED_TAIL_64[256][8];
#define SCALED_TAIL ((struct pieces){NORMAL_SCALED_TAIL_64, 256, 0x0p+0, 0x1p+1, 0x0p+0, 0x1.4p+5})
extern const uint64_t NORMAL_SLOPE_BY_MASS_64[512][8];
#define SLOPE_BY_MASS ((struct pieces){NORMAL_SLOPE_BY_MASS_64, 512, 0x0p+0, 0x0p+0, 0x1p-17, 0x1p-1})
extern const uint64_t NORMAL_SLOPE_BY_RARITY_64[1024][8];
#define SLOPE_BY_RARITY ((struct pieces){NORMAL_SLOPE_BY_RARITY_64, 1024, 0x0p+0, 0x0p+0, 0x1p-17, 0x1p+15})

static const real TAIL_UNSCALE = 0x1p+0;
static const real FAR_TAIL_START = 6;
/* Relative error of the fit: 0.56 * 2^-53. */
static const real FAR_TAIL_COEFFICIENTS[] = {
    0x1.9884533d43651p-2,
    -0x1.9884533d43ccp-2,
    0x1.32633e6e56d82p+0,
    -0x1.7efc0e2ea3c6dp+2,
    0x1.4f1c8dd620946p+5,
    -0x1.78ffa616c23ep+8,
    0x1.0324707ee5335p+12,
    -0x1.a4200b41acb91p+15,
    0x1.832cc00d39c1cp+19,
    -0x1.7d1a8638837c7p+23,
    0x1.67c60276d400ep+27,
    -0x1.19256e8651bc8p+31,
    0x1.2d748e24d23b2p+34,
    -0x1.3da2f9afdc2ep+36,
};

#endif

// clang-format on
