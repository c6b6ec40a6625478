#include "api/elementwise.h"
#include "api/rules.h"
#include "api/sums.h"
#include "engine/convert.h"
#include "ops/eltwise/kernels.h"

typedef ascend_ops_eltwise_args arguments;

static const struct choices MODES = {
    {"product", "sum", "max"}, "EltwiseMode", "'product', 'sum', 'max', 0 to 2 or an EltwiseMode"};

static bool take_the_one_shape(struct call *call) {
    const int odd = take_the_shared_shape(call);
    return odd == call->data_count ||
           FAIL(call, BAD_VALUE,
                "inputs[%d] has shape %s but inputs[0] has shape %s; all inputs must have one "
                "shape, unless broadcast=True",
                odd, shape_text(data_of(call, odd)).chars, shape_text(data_of(call, 0)).chars);
}

static bool check_coeff(struct call *call, const arguments *args) {
    if (args->coeff->ndim != 1) {
        return FAIL(call, BAD_VALUE,
                    "coeff must be a flat sequence of one number per input, not %s",
                    array_text(args->coeff).chars);
    }
    const ptrdiff_t length = args->coeff->shape[0];
    if (length > 0 && args->mode != ASCEND_OPS_ELTWISE_SUM) {
        return FAIL(call, BAD_VALUE, "coeff is only for mode 'sum', not '%s'",
                    MODES.names[args->mode]);
    }
    return length == 0 || length == args->inputs.count ||
           FAIL(call, BAD_VALUE, "coeff has %td values; it must have one for each of the %d inputs",
                length, args->inputs.count);
}

static bool is_weighted(const arguments *args) { return args->coeff && args->coeff->shape[0] > 0; }

static bool plan(struct call *call) {
    const arguments *args = call->args;
    if (!(args->broadcast ? broadcast_data(call) : take_the_one_shape(call)) ||
        (args->coeff && !check_coeff(call, args))) {
        return false;
    }
    settle_dtypes(call, AS_THE_DATA);
    plan_elementwise_result(call);
    call->passes_upstream = args->mode == ASCEND_OPS_ELTWISE_SUM && !is_weighted(args);
    return true;
}

static struct eltwise_options read_options(const arguments *args, double *coefficients) {
    if (!is_weighted(args)) {
        return (struct eltwise_options){args->mode, NULL};
    }
    const ascend_ops_array *coeff = args->coeff;
    const ptrdiff_t stride = stride_of(coeff, 0);
    if (stride == dtype_size(dtype_of(coeff)) && !(coeff->flags & ASCEND_OPS_SWAPPED)) {
        convert(dtype_of(coeff), coeff->data, DTYPE_FLOAT64, (char *)coefficients, coeff->shape[0]);
    } else {
        for (ptrdiff_t i = 0; i < coeff->shape[0]; i++) {
            read_element(coeff, i * stride, DTYPE_FLOAT64, &coefficients[i]);
        }
    }
    return (struct eltwise_options){args->mode, coefficients};
}

static void run_kernel(struct call *call, bool is_backward, const ascend_ops_array *out) {
    const struct layout *layout = &call->scratch->layout;
    const struct eltwise_kernels *kernels = eltwise_kernels(call->precision);
    double coefficients[ASCEND_OPS_MAX_INPUTS];
    const struct eltwise_options options = read_options(call->args, coefficients);
    const struct map map = {
        .kernel = is_backward ? kernels->gradients : kernels->values,
        .options = &options,
        .batch = kernels->batch,
        .storage = shared_storage(layout, layout->operand_count, call->precision),
        .inputs = call->data_count + is_backward,
        .may_be_constant = !is_backward && call->data_count == 2 ? 0x3 : 0,
        .nanoseconds = 0.014 * (double)(layout->operand_count * dtype_size(call->precision)),
    };
    finish_map(call, &map, out);
}

static bool forward(struct call *call, const ascend_ops_array *out) {
    layout_add(begin_map(call), out, 0);
    run_kernel(call, false, out);
    return true;
}

static void differentiate_inputs(struct call *call, const ascend_ops_array *upstream,
                                 const ascend_ops_array *const *gradients) {
    const bool reads_inputs = ((const arguments *)call->args)->mode != ASCEND_OPS_ELTWISE_SUM;
    struct layout *layout = &call->scratch->layout;
    bool any_wanted = false;
    layout_begin(layout, &call->shape);
    layout_add(layout, upstream, 0);
    for (int i = 0; i < call->data_count; i++) {
        layout_add(layout, reads_inputs ? data_of(call, i) : NULL, 0);
    }
    for (int i = 0; i < call->data_count; i++) {
        layout_add(layout, gradients[i], 0);
        any_wanted |= gradients[i] != NULL;
    }
    if (any_wanted) {
        run_kernel(call, true, NULL);
    }
}

static bool backward(struct call *call, const ascend_ops_array *upstream,
                     const ascend_ops_array *const *gradients) {
    differentiate_inputs(call, upstream, gradients);
    const ascend_ops_array *of_coeff = gradients[call->data_count];
    for (ptrdiff_t i = 0; of_coeff && i < of_coeff->shape[0]; i++) {
        const ascend_ops_array element = {.data =
                                              (char *)of_coeff->data + i * stride_of(of_coeff, 0),
                                          .dtype = of_coeff->dtype,
                                          .flags = of_coeff->flags};
        write_sums(call, &(struct sums){.summed = SUM_OF_PRODUCTS,
                                        .shape = &call->shape,
                                        .axes = all_axes(call->shape.ndim),
                                        .operands = {upstream, data_of(call, (int)i)},
                                        .out = {&element}});
    }
    return true;
}

const struct operator_description eltwise_description = {
    .name = "eltwise",
    .kind = ELEMENTWISE,
    .parameters =
        {
            PARAMETER(arguments, inputs, DATA_LIST),
            CHOICE_PARAMETER(arguments, mode, &MODES),
            PARAMETER(arguments, coeff, WEIGHTS),
            PARAMETER(arguments, broadcast, FLAG),
        },
    .plan = plan,
    .forward = forward,
    .backward = backward,
};

ascend_ops_status ascend_ops_plan_eltwise(ascend_ops_call *call, const arguments *args,
                                          const ascend_ops_options *options) {
    return plan_call(call, &eltwise_description, args, options);
}
