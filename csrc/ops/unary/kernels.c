#include "simd/back_end.h"

#include "engine/loops/storage.h"
#include "ops/unary/kernels.h"

typedef void batch_values(const vreal x[BATCH], vreal y[BATCH]);
typedef void batch_gradients(const vreal x[BATCH], const vreal upstream[BATCH], vreal dx[BATCH]);

INLINE void values_loop(batch_values *values_of, const struct map_call *call) {
    const char *from = call->data[0];
    char *to = call->data[1];
    FOR_EACH_BATCH (i, call->count) {
        vreal x[BATCH];
        vreal y[BATCH];
        load_batch(DTYPE_REAL, from + i * sizeof(real), x);
        values_of(x, y);
        store_batch(DTYPE_REAL, to + i * sizeof(real), y);
    }
}

INLINE void gradients_loop(batch_gradients *gradients_of, const struct map_call *call) {
    FOR_EACH_BATCH (i, call->count) {
        vreal x[BATCH];
        vreal upstream[BATCH];
        vreal dx[BATCH];
        load_batch(DTYPE_REAL, call->data[0] + i * sizeof(real), x);
        load_batch(DTYPE_REAL, call->data[1] + i * sizeof(real), upstream);
        gradients_of(x, upstream, dx);
        UNROLLED_FOR (k, BATCH) {
            dx[k] = zero_where_zero(upstream[k], dx[k]);
        }
        store_batch(DTYPE_REAL, call->data[2] + i * sizeof(real), dx);
    }
}

#define DEFINE_KERNELS(name, ...)                                                                  \
    static void name##_values_kernel(const struct map_call *call) {                                \
        values_loop(name##_values, call);                                                          \
    }                                                                                              \
    static void name##_gradients_kernel(const struct map_call *call) {                             \
        gradients_loop(name##_gradients, call);                                                    \
    }
FOR_EACH_UNARY_FUNCTION(DEFINE_KERNELS)

#define LIST_KERNELS(name, ...) {name##_values_kernel, name##_gradients_kernel},
const struct unary_kernels KERNEL_TABLE(unary) = {BATCH_ELEMENTS,
                                                  {FOR_EACH_UNARY_FUNCTION(LIST_KERNELS)}};

#include "simd/end.h"
