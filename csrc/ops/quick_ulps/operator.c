/* The one step of ascend_ops.testing.check that sees every element. This operator is not in the C
 * API; ascend_ops/testing/_floats.py describes its result. */
#include "api/elementwise.h"
#include "api/rules.h"
#include "ops/quick_ulps/kernels.h"

typedef struct {
    const ascend_ops_array *actual, *exact;
    double epsilon, smallest_normal, largest;
} arguments;

static bool plan(struct call *call) {
    if (!broadcast_data(call)) {
        return false;
    }
    call->precision = DTYPE_FLOAT64;
    call->result->dtype = ASCEND_OPS_FLOAT64;
    plan_reduced_result(call, 0, false);
    return true;
}

static bool forward(struct call *call, const ascend_ops_array *out) {
    const arguments *args = call->args;
    const struct float_format format = {args->epsilon, args->smallest_normal, args->largest};
    const struct quick_ulps_kernels *kernels = quick_ulps_kernels(call->precision);
    layout_add(begin_map(call), out, 0);
    finish_map(call,
               &(struct map){.kernel = kernels->values,
                             .options = &format,
                             .batch = kernels->batch,
                             .storage = call->precision,
                             .inputs = 2,
                             .nanoseconds = 1},
               out);
    return true;
}

static bool backward(struct call *call, const ascend_ops_array *upstream,
                     const ascend_ops_array *const *gradients) {
    (void)upstream, (void)gradients;
    return FAIL(call, BAD_VALUE, "quick_ulps has no gradient");
}

const struct operator_description quick_ulps_description = {
    .name = "quick_ulps",
    .kind = ELEMENTWISE,
    .parameters =
        {
            PARAMETER(arguments, actual, DATA),
            PARAMETER(arguments, exact, DATA),
            PARAMETER(arguments, epsilon, REAL),
            PARAMETER(arguments, smallest_normal, REAL),
            PARAMETER(arguments, largest, REAL),
        },
    .plan = plan,
    .forward = forward,
    .backward = backward,
};
