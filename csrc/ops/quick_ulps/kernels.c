#include "simd/back_end.h"

#include "engine/loops/storage.h"
#include "ops/quick_ulps/kernels.h"

INLINE vreal power_of_two_below(vreal x) {
    return v_from_bits(v_bits(x) & ~(SIGN_BIT | MANTISSA_MASK));
}

static void quick_ulps_kernel(const struct map_call *call) {
    const struct float_format *format = call->options;
    const vreal epsilon = v_splat((real)format->epsilon);
    const vreal lowest = v_splat((real)format->smallest_normal);
    const vreal highest = power_of_two_below(v_splat((real)format->largest));
    FOR_EACH_BATCH (i, call->count) {
        vreal actual[BATCH];
        vreal exact[BATCH];
        vreal ulps[BATCH];
        load_batch(DTYPE_REAL, call->data[0] + i * sizeof(real), actual);
        load_batch(DTYPE_REAL, call->data[1] + i * sizeof(real), exact);
        UNROLLED_FOR (k, BATCH) {
            const vreal ulp = v_min(v_max(power_of_two_below(exact[k]), lowest), highest) * epsilon;
            const vmask both_nan = m_and(v_is_nan(actual[k]), v_is_nan(exact[k]));
            const vmask same_infinity =
                m_and(v_equal(actual[k], exact[k]), m_not(v_is_finite(exact[k])));
            ulps[k] = v_select(both_nan, v_splat(-1), v_abs(actual[k] - exact[k]) / ulp);
            ulps[k] = v_select(same_infinity, v_splat(-1), ulps[k]);
        }
        store_batch(DTYPE_REAL, call->data[2] + i * sizeof(real), ulps);
    }
}

const struct quick_ulps_kernels KERNEL_TABLE(quick_ulps) = {BATCH_ELEMENTS, quick_ulps_kernel};

#include "simd/end.h"
