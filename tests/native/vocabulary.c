/* Checks each operation of one back end against the scalar meaning that simd/real.h gives it.
 * Build with -DPRECISION=32 or 64, and -DBACK_END='"simd/avx2.h"' or another. */
#include <stdio.h>

#include BACK_END

static long checks, failures;

static real_bits bits_of(real x) {
    real_bits bits;
    memcpy(&bits, &x, sizeof bits);
    return bits;
}

static real real_of(real_bits bits) {
    real x;
    memcpy(&x, &bits, sizeof x);
    return x;
}

static uint64_t random_bits(void) {
    static uint64_t state = 1;
    state = state * 6364136223846793005U + 1442695040888963407U;
    return state ^ state >> 32;
}

/* A special value, one near 1, or any bit pattern. */
static real random_real(void) {
    const real special[] = {0, 1, real_of(1), REAL_MIN, INFINITY, NAN};
    const real sign = random_bits() % 2 ? 1 : -1;
    const real_bits bits = (real_bits)random_bits();
    switch (random_bits() % 3) {
    case 0:
        return sign * special[bits % (sizeof special / sizeof *special)];
    case 1:
        return sign * real_of(bits_of(1) | (bits & MANTISSA_MASK));
    default:
        return real_of(bits);
    }
}

static void expect(const char *word, real actual, real expected) {
    const bool same = bits_of(actual) == bits_of(expected) || (isnan(actual) && isnan(expected));
    checks++;
    if (!same && failures++ < 20) {
        printf("%s gave %a, not %a\n", word, (double)actual, (double)expected);
    }
}

/* `scalar` is an expression in the lane number, i. */
#define EXPECT_LANES(vector, scalar)                                                               \
    do {                                                                                           \
        real lanes[LANES];                                                                         \
        v_store(lanes, vector);                                                                    \
        for (int i = 0; i < LANES; i++) {                                                          \
            expect(#vector, lanes[i], scalar);                                                     \
        }                                                                                          \
    } while (0)
#define EXPECT_MASK(mask, scalar) EXPECT_LANES(v_select(mask, v_splat(1), v_splat(0)), scalar)

static real maximum(real a, real b) {
    if (isnan(a) || isnan(b)) {
        return NAN;
    }
    return a > b || (a == b && signbit(b)) ? a : b;
}

static real exponent(real x) {
    const int field = (int)((bits_of(x) & ~SIGN_BIT) >> MANTISSA_BITS);
    return (real)(signbit(x) ? field - 2 * (EXPONENT_BIAS + 1) : field);
}

static void check_arithmetic(void) {
    real a[LANES], b[LANES], c[LANES];
    for (int i = 0; i < LANES; i++) {
        a[i] = random_real();
        b[i] = random_real();
        c[i] = random_bits() % 2 ? random_real() : -(a[i] * b[i]); /* 0, unless fused */
    }
    const vreal x = v_load(a), y = v_load(b), z = v_load(c);

    EXPECT_LANES(v_splat(a[0]), a[0]);
    EXPECT_LANES((x + y) * z - x / y, (a[i] + b[i]) * c[i] - a[i] / b[i]);
    EXPECT_LANES(v_fma(x, y, z), BY_PRECISION(fmaf, fma)(a[i], b[i], c[i]));
    EXPECT_LANES(v_sqrt(x), BY_PRECISION(sqrtf, sqrt)(a[i]));
    EXPECT_LANES(v_min(x, y), a[i] < b[i] ? a[i] : b[i]);
    EXPECT_LANES(v_max(x, y), a[i] > b[i] ? a[i] : b[i]);
    EXPECT_LANES(v_maximum(x, y), maximum(a[i], b[i]));
    EXPECT_LANES(v_exponent(v_bits(x)), exponent(a[i]));
    EXPECT_LANES(v_from_bits((v_bits(x) >> 3) + (v_bits(y) << 2)),
                 real_of((bits_of(a[i]) >> 3) + (bits_of(b[i]) << 2)));

    EXPECT_MASK(v_less(x, y), a[i] < b[i]);
    EXPECT_MASK(v_equal(x, y), a[i] == b[i]);
    EXPECT_MASK(v_unordered(x, y), isnan(a[i]) || isnan(b[i]));
    EXPECT_MASK(m_and(v_less(x, y), v_less(y, z)), a[i] < b[i] && b[i] < c[i]);
    EXPECT_LANES(v_select(v_less(y, z), x, y), b[i] < c[i] ? a[i] : b[i]);

    char unaligned[sizeof a + 1];
    v_store(unaligned + 1, x);
    EXPECT_LANES(v_load(unaligned + 1), a[i]);

    _Alignas(CACHE_LINE) char streamed[sizeof a + STREAM_ALIGNMENT];
    v_stream(streamed + STREAM_ALIGNMENT, x);
    finish_streaming();
    EXPECT_LANES(v_load(streamed + STREAM_ALIGNMENT), a[i]);
}

static void check_look_up(void) {
    enum { ROWS = 50 };
    real table[ROWS * ROW_LENGTH];
    for (int i = 0; i < ROWS * ROW_LENGTH; i++) {
        table[i] = (real)i;
    }
    real_bits offsets[LANES];
    for (int i = 0; i < LANES; i++) {
        offsets[i] = (real_bits)(random_bits() % ROWS * ROW_LENGTH * sizeof(real));
    }
    vreal columns[ROW_LENGTH];
    real_bits stored[LANES];
    v_store_offsets(&stored, v_bits(v_load(offsets)));
    v_look_up((const char *)table, stored, columns);
    for (int column = 0; column < ROW_LENGTH; column++) {
        EXPECT_LANES(columns[column], (real)(offsets[i] / sizeof(real) + column));
    }
}

static void check_every_mask(void) {
    const unsigned full = (1U << LANES) - 1;
    for (unsigned pattern = 0; pattern <= full; pattern++) {
        const uint8_t byte = (uint8_t)random_bits();
        uint8_t bytes[LANES];
        for (int i = 0; i < LANES; i++) {
            bytes[i] = byte ^ (uint8_t)((~pattern >> i & 1) << random_bits() % 8);
        }
        const vmask mask = v_bytes_equal(bytes, byte);
        EXPECT_MASK(mask, bytes[i] == byte);
        EXPECT_MASK(m_not(mask), bytes[i] != byte);
        expect("m_any", m_any(mask), pattern != 0);
        expect("m_all", m_all(mask), pattern == full);
    }
}

#if PRECISION == 32

enum { HALF_INFINITY = 0x7c00, HALF_SIGN = 0x8000 };

/* A float16's value if its highest exponent were ordinary, so 65536 for infinity. */
static float spelled_by(unsigned half) {
    const int field = half >> 10 & 31, fraction = half & 1023;
    const float magnitude = field ? ldexpf(1024 + fraction, field - 25) : ldexpf(fraction, -24);
    return half & HALF_SIGN ? -magnitude : magnitude;
}

static float widened(unsigned half) {
    const unsigned magnitude = half & ~HALF_SIGN;
    return spelled_by(half) * (magnitude < HALF_INFINITY    ? 1
                               : magnitude == HALF_INFINITY ? INFINITY
                                                            : NAN);
}

static vreal through_f16(vreal x) {
    uint16_t halves[LANES];
    v_store_f16(halves, x);
    return v_load_f16(halves);
}

/* `scalar` is an expression in the number of a half lane, i. */
#define EXPECT_HALVES(vector, scalar)                                                              \
    for (int i = 0; i < 2 * LANES; i++) {                                                          \
        expect(#vector, (vector)[i], (real)(scalar));                                              \
    }

static void check_half_lanes(void) {
    uint16_t a[2 * LANES], b[2 * LANES];
    for (int i = 0; i < 2 * LANES; i++) {
        a[i] = (uint16_t)random_bits();
        b[i] = (uint16_t)(random_bits() % 2 ? random_bits() : a[i] + random_bits() % 3 - 1);
    }
    const vbits x = v_bits(v_load(a)), y = v_bits(v_load(b));
    EXPECT_HALVES(h_upper(x, y), i % 2 ? b[i] : a[i + 1]);
    EXPECT_HALVES(h_lower(x, y), i % 2 ? b[i - 1] : a[i]);
    const vhalves p = (vhalves)x, q = (vhalves)y;
    EXPECT_HALVES(h_min(p, q), a[i] < b[i] ? a[i] : b[i]);
    EXPECT_HALVES(h_max(p, q), a[i] > b[i] ? a[i] : b[i]);
    EXPECT_HALVES(h_max_signed(p, q), (int16_t)a[i] > (int16_t)b[i] ? a[i] : b[i]);
    EXPECT_HALVES(h_subtract_to_zero(p, q), a[i] > b[i] ? a[i] - b[i] : 0);
}

static void check_every_half(void) {
    for (unsigned first = 0; first < 1 << 16; first += LANES) {
        uint16_t halves[LANES], stored[LANES];
        for (int i = 0; i < LANES; i++) {
            halves[i] = (uint16_t)(first + i);
        }
        EXPECT_LANES(v_from_bits(v_load_u16(halves)), real_of(halves[i]));
        v_store_u16(stored, v_load_u16(halves));
        expect("v_store_u16", memcmp(stored, halves, sizeof halves) == 0, true);
        EXPECT_LANES(v_load_f16(halves), widened(halves[i]));
        EXPECT_LANES(through_f16(v_load_f16(halves)), widened(halves[i]));
        if ((first & ~HALF_SIGN) >= HALF_INFINITY) {
            continue;
        }

        float ties[LANES];
        for (int i = 0; i < LANES; i++) {
            ties[i] = (spelled_by(halves[i]) + spelled_by(halves[i] + 1)) / 2;
        }
        const vbits tie = v_bits(v_load(ties));
        EXPECT_LANES(through_f16(v_from_bits(tie - 1)), widened(halves[i]));
        EXPECT_LANES(through_f16(v_from_bits(tie)), widened(halves[i] + halves[i] % 2));
        EXPECT_LANES(through_f16(v_from_bits(tie + 1)), widened(halves[i] + 1));
    }
}

#endif

int main(void) {
    for (int round = 0; round < 100000 / LANES; round++) {
        check_arithmetic();
        check_look_up();
#if PRECISION == 32
        check_half_lanes();
#endif
    }
    check_every_mask();
#if PRECISION == 32
    check_every_half();
#endif
    printf("%s in float%d: %ld of %ld values wrong\n", BACK_END, PRECISION, failures, checks);
    return failures != 0;
}

#include "simd/end.h"
