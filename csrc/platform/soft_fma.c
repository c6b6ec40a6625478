#include "platform/soft_fma.h"

#include <math.h>
#include <stdint.h>
#include <string.h>

static uint64_t bits_of(double x) {
    uint64_t bits;
    memcpy(&bits, &x, sizeof bits);
    return bits;
}

static double double_of(uint64_t bits) {
    double x;
    memcpy(&x, &bits, sizeof x);
    return x;
}

/* The product is exact in a double. An inexact sum is moved to whichever double beside it is odd,
 * which the rounding to float cannot mistake for a tie. */
float soft_fmaf(float a, float b, float c) {
    const double product = (double)a * b;
    const double sum = product + c;
    const double part_of_c = sum - product;
    const double error = (product - (sum - part_of_c)) + (c - part_of_c);
    const uint64_t bits = bits_of(sum);
    if (!isfinite(sum) || error == 0 || bits % 2 == 1) {
        return (float)sum;
    }
    return (float)double_of((error > 0) == (sum > 0) ? bits + 1 : bits - 1);
}

#ifdef __SIZEOF_INT128__

typedef unsigned __int128 wide;

enum { FRACTION_BITS = 52, LEAST_EXPONENT = -1074, INFINITE_FIELD = 2047 };

/* Stands for digits * 2^exponent. */
struct magnitude {
    wide digits;
    int exponent;
};

static int top_bit(wide digits) {
    const uint64_t high = (uint64_t)(digits >> 64);
    return high ? 127 - __builtin_clzll(high) : 63 - __builtin_clzll((uint64_t)digits);
}

static struct magnitude magnitude_of(double x) {
    const uint64_t bits = bits_of(fabs(x));
    const int field = (int)(bits >> FRACTION_BITS);
    const uint64_t steps = field > 0 ? field - 1 : 0;
    return (struct magnitude){bits - (steps << FRACTION_BITS), LEAST_EXPONENT + (int)steps};
}

/* Shifts x's digits to suit `exponent`. If any are lost, the lowest bit kept is set (sticky). */
static wide digits_at(struct magnitude x, int exponent) {
    const int shift = exponent - x.exponent;
    if (shift <= 0) {
        // NOLINTNEXTLINE(clang-analyzer-core.BitwiseShift): no caller moves the top bit past 126
        return x.digits << -shift;
    }
    return shift < 128 ? x.digits >> shift | (x.digits << (128 - shift) != 0) : 1;
}

static int top_exponent(struct magnitude x) { return x.exponent + top_bit(x.digits); }

static int greater(int a, int b) { return a > b ? a : b; }

static double rounded(struct magnitude x) {
    const int exponent = greater(top_exponent(x) - FRACTION_BITS, LEAST_EXPONENT);
    const uint64_t steps = exponent - LEAST_EXPONENT;
    if (steps >= INFINITE_FIELD - 1) {
        return INFINITY;
    }
    const uint64_t quarters = (uint64_t)digits_at(x, exponent - 2);
    const uint64_t nearest_even = (quarters + 1 + (quarters >> 2 & 1)) >> 2;
    return double_of((steps << FRACTION_BITS) + nearest_even);
}

double soft_fma(double a, double b, double c) {
    if (!isfinite(a) || !isfinite(b) || a == 0 || b == 0) {
        return a * b + c;
    }
    if (!isfinite(c) || c == 0) {
        return c == 0 ? a * b : c;
    }
    const struct magnitude x = magnitude_of(a);
    const struct magnitude y = magnitude_of(b);
    const struct magnitude product = {x.digits * y.digits, x.exponent + y.exponent};
    const struct magnitude addend = magnitude_of(c);
    /* The larger term reaches bit 126. The other loses digits only if it is too small to cancel. */
    const int exponent = greater(top_exponent(product), top_exponent(addend)) - 126;
    const wide first = digits_at(product, exponent);
    const wide second = digits_at(addend, exponent);
    const double sign = (a < 0) == (b < 0) ? 1 : -1;
    if ((sign < 0) == (c < 0)) {
        return sign * rounded((struct magnitude){first + second, exponent});
    }
    if (first == second) {
        return 0;
    }
    return first > second ? sign * rounded((struct magnitude){first - second, exponent})
                          : -sign * rounded((struct magnitude){second - first, exponent});
}

#endif
