#include "ops/unary/operator.h"

#include "api/elementwise.h"
#include "api/rules.h"
#include "ops/unary/half_tables.h"
#include "ops/unary/kernels.h"

struct unary_function {
    int number;
    double nanoseconds[2];
};

static bool plan(struct call *call) {
    if (!broadcast_data(call)) {
        return false;
    }
    settle_dtypes(call, AS_THE_DATA);
    plan_elementwise_result(call);
    return true;
}

/* The map for the values, in the working precision. */
static struct map map_of(const struct call *call) {
    const struct unary_function *function = call->description->context;
    const struct unary_kernels *kernels = unary_kernels(call->precision);
    return (struct map){.kernel = kernels->functions[function->number].values,
                        .batch = kernels->batch,
                        .storage = call->precision,
                        .inputs = 1,
                        .nanoseconds = function->nanoseconds[call->precision == DTYPE_FLOAT64]};
}

static bool forward(struct call *call, const ascend_ops_array *out) {
    const struct unary_function *function = call->description->context;
    struct layout *layout = begin_map(call);
    layout_add(layout, out, 0);
    struct map map = map_of(call);
    const enum dtype storage = shared_storage(layout, 2, call->precision);
    if (dtype_is_half(storage) && !look_up_in_table(function->number, storage, &map)) {
        return FAIL(call, NO_MEMORY, "no memory for the table of %s", call->description->name);
    }
    finish_map(call, &map, out);
    return true;
}

static bool backward(struct call *call, const ascend_ops_array *upstream,
                     const ascend_ops_array *const *gradients) {
    const struct unary_function *function = call->description->context;
    struct layout *layout = begin_map(call);
    layout_add(layout, upstream, 0);
    layout_add(layout, gradients[0], 0);
    struct map map = map_of(call);
    map.kernel = unary_kernels(call->precision)->functions[function->number].gradients;
    map.inputs = 2;
    finish_map(call, &map, gradients[0]);
    return true;
}

#define DESCRIBE(name, parameter, ...)                                                             \
    {#name,                                                                                        \
     UNARY,                                                                                        \
     {{#parameter, DATA, offsetof(ascend_ops_unary_args, x), NULL, false}},                        \
     .context = &(const struct unary_function){UNARY_##name, {__VA_ARGS__}},                       \
     .plan = plan,                                                                                 \
     .forward = forward,                                                                           \
     .backward = backward},
static const struct operator_description DESCRIPTIONS[] = {FOR_EACH_UNARY_FUNCTION(DESCRIBE)};

const struct operator_description *find_unary_function(const char *name) {
    for (int i = 0; name && i < UNARY_FUNCTIONS; i++) {
        if (strcmp(DESCRIPTIONS[i].name, name) == 0) {
            return &DESCRIPTIONS[i];
        }
    }
    return NULL;
}

static bool refuse_function(struct call *call) {
#define LIST_NAME(name, ...) " " #name
    const char *name = ((const ascend_ops_unary_args *)call->args)->function;
    return FAIL(call, BAD_VALUE, "function is %.40s; it must be one of:%s", name ? name : "NULL",
                FOR_EACH_UNARY_FUNCTION(LIST_NAME));
}

ascend_ops_status ascend_ops_plan_unary(ascend_ops_call *call, const ascend_ops_unary_args *args,
                                        const ascend_ops_options *options) {
    static const struct operator_description unknown = {.plan = refuse_function};
    const struct operator_description *found = args ? find_unary_function(args->function) : NULL;
    return plan_call(call, found ? found : &unknown, args, options);
}
