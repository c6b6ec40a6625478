#include "simd/back_end.h"

#include "engine/loops/storage.h"
#include "ops/unary/kernels.h"

/* A table look-up must wait for its offsets to be stored and read back. To hide that wait, the
 * places in the table are found for this many vectors before any is evaluated. */
enum { VECTORS_AT_ONCE = 16 };

INLINE void values_loop(placer place_of, evaluator value_at, const struct map_call *call) {
    const char *const inputs = call->data[0];
    char *const results = call->data[1];
    FOR_BATCHES (part, call->count, (ptrdiff_t)VECTORS_AT_ONCE * LANES) {
        const char *from = inputs + part.start * sizeof(real);
        char *to = results + part.start * sizeof(real);
        const size_t vectors = (size_t)part.count / LANES;
        struct place places[VECTORS_AT_ONCE];
#pragma GCC unroll 2
        for (size_t k = 0; k < vectors; k++) {
            place_of(v_load(from + k * sizeof(vreal)), &places[k]);
        }
#pragma GCC unroll 1
        for (size_t k = 0; k < vectors; k++) {
            v_store(to + k * sizeof(vreal), value_at(v_load(from + k * sizeof(vreal)), &places[k]));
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
        values_loop(name##_place, name##_value, call);                                             \
    }                                                                                              \
    static void name##_gradients_kernel(const struct map_call *call) {                             \
        gradients_loop(name##_gradient, call);                                                     \
    }
FOR_EACH_UNARY_FUNCTION(DEFINE_KERNELS)

#define LIST_KERNELS(name, ...) {name##_values_kernel, name##_gradients_kernel},
const struct unary_kernels KERNEL_TABLE(unary) = {BATCH_ELEMENTS,
                                                  {FOR_EACH_UNARY_FUNCTION(LIST_KERNELS)}};

#include "simd/end.h"
