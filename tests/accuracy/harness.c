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

/* One Newton step on estimates of ndtri(p). It is far quicker than mpmath, and good enough to pick
 * out the float64 inputs that are worth mpmath's time. */
void refine_ndtri(const double *p, long double *estimates, size_t count) {
    const long double sqrt_two = sqrtl(2);
    const long double sqrt_two_pi = sqrtl(2 * acosl(-1));
    for (size_t i = 0; i < count; i++) {
        const long double z = estimates[i] / sqrt_two;
        const long double excess = z < -0.5  ? erfcl(-z) / 2 - p[i]
                                   : z > 0.5 ? (1 - p[i]) - erfcl(z) / 2
                                             : erfl(z) / 2 - (p[i] - 0.5L);
        estimates[i] -= excess * sqrt_two_pi * expl(z * z);
    }
}
