#include "simd/back_end.h"

#include "engine/loops/storage.h"
#include "ops/unary/kernels.h"

/* Two vectors in flight hide most of the latency of a table look-up. More would only add code. */
enum { PAIR = 2 };

INLINE void values_loop(vreal value_of(vreal), const struct map_call *call) {
    const char *from = call->data[0];
    char *to = call->data[1];
    FOR_EACH_BATCH (batch, call->count) {
#pragma GCC unroll 1
        for (size_t i = batch; i < (size_t)batch + BATCH_ELEMENTS; i += (size_t)PAIR * LANES) {
            const vreal first = value_of(v_load(from + i * sizeof(real)));
            const vreal second = value_of(v_load(from + (i + LANES) * sizeof(real)));
            v_store(to + i * sizeof(real), first);
            v_store(to + (i + LANES) * sizeof(real), second);
        }
    }
}

INLINE void gradients_loop(vreal gradient_of(vreal, vreal), const struct map_call *call) {
    FOR_EACH_BATCH (batch, call->count) {
#pragma GCC unroll 1
        for (size_t i = batch; i < (size_t)batch + BATCH_ELEMENTS; i += LANES) {
            const vreal upstream = v_load(call->data[1] + i * sizeof(real));
            const vreal gradient = gradient_of(v_load(call->data[0] + i * sizeof(real)), upstream);
            v_store(call->data[2] + i * sizeof(real), zero_where_zero(upstream, gradient));
        }
    }
}

#define DEFINE_KERNELS(name, ...)                                                                  \
    static void name##_values_kernel(const struct map_call *call) {                                \
        values_loop(name##_value, call);                                                           \
    }                                                                                              \
    static void name##_gradients_kernel(const struct map_call *call) {                             \
        gradients_loop(name##_gradient, call);                                                     \
    }
FOR_EACH_UNARY_FUNCTION(DEFINE_KERNELS)

#define LIST_KERNELS(name, ...) {name##_values_kernel, name##_gradients_kernel},
const struct unary_kernels KERNEL_TABLE(unary) = {BATCH_ELEMENTS,
                                                  {FOR_EACH_UNARY_FUNCTION(LIST_KERNELS)}};

#include "simd/end.h"
