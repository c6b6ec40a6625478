/* What every operator's backward pass shares: the checks, and the sums for broadcast inputs. */
#include "api/arrays.h"
#include "api/elements.h"
#include "api/sums.h"
#include "engine/overlap.h"

#include <stdio.h>
#include <stdlib.h>

struct gradients {
    int count;
    const ascend_ops_array *const *wanted;
    const struct argument *arguments[MOST_ARGUMENTS]; /* NULL for an optional one not passed */
};

static void list_arguments(const struct call *call, struct gradients *gradients) {
    const struct argument *next = call->arguments;
    const struct argument *end = next + call->argument_count;
    gradients->count = 0;
    for (const struct parameter *each = call->description->parameters; each->name; each++) {
        if (has_trait(each->role, HAS_GRADIENT) && (next == end || next->parameter != each)) {
            gradients->arguments[gradients->count++] = NULL;
        }
        for (; next < end && next->parameter == each; next++) {
            if (has_trait(each->role, HAS_GRADIENT)) {
                gradients->arguments[gradients->count++] = next;
            }
        }
    }
}

static bool overlaps_another_array(const struct call *call, const ascend_ops_array *upstream,
                                   const struct gradients *gradients, int number) {
    const ascend_ops_array *gradient = gradients->wanted[number];
    bool overlaps = arrays_may_overlap(gradient, upstream);
    for (int i = 0; i < call->argument_count; i++) {
        overlaps = overlaps || arrays_may_overlap(gradient, call->arguments[i].array);
    }
    for (int i = 0; i < number; i++) {
        overlaps = overlaps ||
                   (gradients->wanted[i] && arrays_may_overlap(gradient, gradients->wanted[i]));
    }
    return overlaps;
}

static bool check_gradient(struct call *call, const ascend_ops_array *upstream,
                           const struct gradients *gradients, int number) {
    const ascend_ops_array *gradient = gradients->wanted[number];
    const struct argument *argument = gradients->arguments[number];
    if (!gradient || has_private_flag(call, gradient, JUST_ALLOCATED)) {
        return true;
    }
    char name[sizeof "gradients[]" + 3 * sizeof number];
    snprintf(name, sizeof name, "gradients[%d]", number);
    if (!argument) {
        return FAIL(call, BAD_VALUE, "%s must be NULL, as its argument is", name);
    }
    if (!check_writable(call, gradient, name, argument->array, name_text(argument).chars)) {
        return false;
    }
    if (!dtype_is_float(dtype_of(gradient))) {
        return FAIL(call, BAD_TYPE,
                    "%s has dtype %s; it must be bfloat16, float16, float32 or float64", name,
                    dtype_name(dtype_of(gradient)));
    }
    return !overlaps_another_array(call, upstream, gradients, number) ||
           FAIL(call, BAD_VALUE, "%s overlaps another array; it needs memory of its own", name);
}

static bool check_gradients(struct call *call, const ascend_ops_array *upstream,
                            const struct gradients *gradients, int count) {
    if (count != gradients->count || !gradients->wanted) {
        return FAIL(call, BAD_VALUE, "gradients has %d entries; it must have %d",
                    gradients->wanted ? count : 0, gradients->count);
    }
    bool valid = check_usable(call, upstream, "upstream") &&
                 check_broadcasts(call, upstream, "upstream", &call->result_shape, "result");
    for (int i = 0; valid && i < count; i++) {
        valid = check_gradient(call, upstream, gradients, i);
    }
    return valid;
}

static axis_set broadcast_axes(const struct call *call, const struct argument *argument) {
    const bool broadcasts = argument && has_trait(argument->parameter->role, IS_DATA);
    axis_set axes = 0;
    for (int axis = 0; broadcasts && axis < call->shape.ndim; axis++) {
        if (own_size(argument->array, 0, &call->shape, axis) != call->shape.sizes[axis]) {
            axes |= only_axis(axis);
        }
    }
    return axes;
}

static bool differentiate(struct call *call, const ascend_ops_array *upstream,
                          const struct gradients *gradients) {
    const ascend_ops_array *written[MOST_ARGUMENTS];
    ascend_ops_array unsummed[MOST_ARGUMENTS];
    bool done = true;
    bool any_wanted = false;
    for (int i = 0; i < gradients->count; i++) {
        written[i] = gradients->wanted[i];
        any_wanted |= written[i] != NULL;
        unsummed[i] = (ascend_ops_array){.dtype = (ascend_ops_dtype)call->precision,
                                         .ndim = call->shape.ndim,
                                         .shape = call->shape.sizes};
        if (done && written[i] && broadcast_axes(call, gradients->arguments[i])) {
            written[i] = &unsummed[i];
            done = allocate_temporary(call, &unsummed[i]);
        }
    }
    done = done && (!any_wanted || call->description->backward(call, upstream, written));
    for (int i = 0; i < gradients->count; i++) {
        if (done && unsummed[i].data) {
            write_sums(call, &(struct sums){.summed = SUM_OF_VALUES,
                                            .shape = &call->shape,
                                            .axes = broadcast_axes(call, gradients->arguments[i]),
                                            .operands = {&unsummed[i]},
                                            .out = {gradients->wanted[i]}});
        }
        free(unsummed[i].data);
    }
    return done;
}

static bool write_zeros(const struct gradients *gradients) {
    for (int i = 0; i < gradients->count; i++) {
        if (gradients->wanted[i]) {
            fill_array(gradients->wanted[i], 0);
        }
    }
    return true;
}

ascend_ops_status ascend_ops_backward(ascend_ops_call *outer, const ascend_ops_array *upstream,
                                      const ascend_ops_array *const *wanted, int count) {
    if (!outer) {
        return ASCEND_OPS_BAD_TYPE;
    }
    struct call *call = inside(outer);
    if (!check_runnable(outer)) {
        return call->status;
    }
    struct gradients gradients;
    gradients.wanted = wanted;
    list_arguments(call, &gradients);
    const ptrdiff_t elements = shape_size(&call->shape);
    const ptrdiff_t results = shape_size(&call->result_shape);
    if (check_gradients(call, upstream, &gradients, count) &&
        begin_work(call, larger(elements, results))) {
        const bool is_empty = elements == 0 || results == 0;
        end_work(call,
                 check_elements(call) && (is_empty ? write_zeros(&gradients)
                                                   : differentiate(call, upstream, &gradients)));
    }
    return call->status;
}
