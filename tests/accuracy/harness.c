/* The kernels' float32 logarithm and exponential as array functions, for the sweeps to call through
 * ctypes. Every back end gives the same bits, so the portable one stands for all. */
#define PRECISION 32
#include "simd/portable.h"

#include "math/exp.h"
#include "math/log.h"

void kernel_log(const float *x, float *result, size_t count) {
    for (size_t i = 0; i < count; i++) {
        const struct log_parts parts = log_split_subnormal(x[i], 0);
        result[i] = log_of_exponent_minus(parts, 0);
        add_log_of_fraction(1, &parts, &result[i]);
    }
}

void kernel_exp(const float *x, float *result, size_t count) {
    for (size_t i = 0; i < count; i++) {
        exp_anywhere(1, &x[i], &result[i]);
    }
}

/* The rest is the normal distribution in long double. It is far quicker than mpmath, and good
 * enough to pick out the float64 inputs that are worth mpmath's time. Each function writes to `y`.
 * The inverses expect estimates there, and improve them by one Newton step. */

static long double density(long double x) { return expl(-x * x / 2) / sqrtl(2 * acosl(-1)); }

/* The argument of erfc is rounded, so the density makes up for what that lost. */
static long double ndtr(long double x) {
    const long double root = sqrtl(2);
    const long double root_rest = fmal(-root, root, 2) / (2 * root);
    const long double z = x / root;
    return erfcl(-z) / 2 + (fmal(-z, root, x) - z * root_rest) * density(x);
}

/* ndtr over the density. */
static long double mills_ratio(long double x) {
    long double series = 1;
    for (int k = 19; k > 0; k -= 2) {
        series = 1 - k * series / (x * x);
    }
    return x < -40 ? series / -x : ndtr(x) / density(x);
}

static long double log_ndtr(long double x) {
    if (x < -40) {
        return logl(mills_ratio(x) * density(0)) - x * x / 2;
    }
    return x > 0 ? log1pl(-ndtr(-x)) : logl(ndtr(x));
}

/* `offset` is p - 1/2. */
static long double central_step(long double offset, long double x) {
    return (erfl(x / sqrtl(2)) / 2 - offset) / density(x);
}

void long_ndtr(const double *x, long double *y, size_t count) {
    for (size_t i = 0; i < count; i++) {
        y[i] = ndtr(x[i]);
    }
}

void long_log_ndtr(const double *x, long double *y, size_t count) {
    for (size_t i = 0; i < count; i++) {
        y[i] = log_ndtr(x[i]);
    }
}

void long_ndtri(const double *p, long double *y, size_t count) {
    for (size_t i = 0; i < count; i++) {
        const long double excess = y[i] < 0 ? ndtr(y[i]) - p[i] : (1 - p[i]) - ndtr(-y[i]);
        y[i] -= fabsl(y[i]) < 0.7 ? central_step(p[i] - 0.5L, y[i]) : excess / density(y[i]);
    }
}

void long_ndtri_exp(const double *log_p, long double *y, size_t count) {
    const long double ln2 = 0x1.62e42fefa39efp-1L;
    const long double ln2_rest = 0x1.abc9e3b39803fp-56L;
    for (size_t i = 0; i < count; i++) {
        const long double offset = expm1l((log_p[i] + ln2) + ln2_rest) / 2;
        y[i] -= fabsl(y[i]) < 0.7 ? central_step(offset, y[i])
                                  : (log_ndtr(y[i]) - log_p[i]) * mills_ratio(y[i]);
    }
}
