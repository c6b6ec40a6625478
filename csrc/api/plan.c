/* The checks that follow from an operator's description alone. */
#include "api/arrays.h"

static bool add_argument(struct call *call, const ascend_ops_array *array,
                         const struct parameter *parameter, int index) {
    struct argument *argument = &call->arguments[call->argument_count++];
    *argument = (struct argument){array, parameter, index};
    call->data_count += has_trait(parameter->role, IS_DATA);
    call->mask = parameter->role == MASK ? argument : call->mask;
    call->labels = parameter->role == LABELS ? argument : call->labels;
    call->entries = parameter->role == ENTRY_CLASSES ? argument : call->entries;
    const char *fault = has_private_flag(call, array, WELL_FORMED) ? NULL : fault_in(call, array);
    return !fault || FAIL(call, BAD_TYPE, "%s %s", name_text(argument).chars, fault);
}

static bool add_list(struct call *call, const ascend_ops_arrays *list,
                     const struct parameter *parameter) {
    if (list->count < 1 || list->count > ASCEND_OPS_MAX_INPUTS || !list->items) {
        return FAIL(call, BAD_VALUE, "%s has %d arrays; it must have 1 to %d", parameter->name,
                    list->items ? list->count : 0, ASCEND_OPS_MAX_INPUTS);
    }
    for (int i = 0; i < list->count; i++) {
        if (!add_argument(call, &list->items[i], parameter, i)) {
            return false;
        }
    }
    return true;
}

static bool check_parameter(struct call *call, const struct parameter *parameter) {
    const void *member = (const char *)call->args + parameter->offset;
    if (parameter->role == DATA_LIST) {
        return add_list(call, member, parameter);
    }
    if (has_trait(parameter->role, IS_POINTER)) {
        const ascend_ops_array *array = *(const ascend_ops_array *const *)member;
        return (!array && !has_trait(parameter->role, IS_REQUIRED)) ||
               add_argument(call, array, parameter, NOT_IN_A_LIST);
    }
    if (parameter->role == CHOICE) {
        int choice = 0;
        memcpy(&choice, member, sizeof choice);
        return (choice >= 0 && choice < MOST_CHOICES && parameter->choices->names[choice]) ||
               FAIL(call, BAD_VALUE, "%s must be a value of its enum, not %d", parameter->name,
                    choice);
    }
    return true;
}

static bool check_result_dtype(struct call *call) {
    const enum dtype type = (enum dtype)call->options.dtype;
    const bool takes_integers = call->description->kind == ENCODING;
    return (unsigned)type <= (takes_integers ? DTYPE_UINT64 : DTYPE_FLOAT64) ||
           FAIL(call, BAD_TYPE,
                "the dtype of out or the result must be bfloat16, float16, float32%s, not %s",
                takes_integers ? ", float64, an integer or bool" : " or float64", dtype_name(type));
}

static bool plan(struct call *call) {
    if (!call->description || !call->args) {
        return FAIL(call, BAD_TYPE, "args is NULL; it must point to the operator's arguments");
    }
    for (const struct parameter *each = call->description->parameters; each->name; each++) {
        if (!check_parameter(call, each)) {
            return false;
        }
    }
    if (!check_result_dtype(call) || !call->description->plan(call)) {
        return false;
    }
    ascend_ops_array *result = call->result;
    result->ndim = call->result_shape.ndim;
    result->shape = call->result_shape.sizes;
    return !fault_of(result) ||
           FAIL(call, NO_MEMORY, "a result of shape %s is too large to allocate",
                shape_text(result).chars);
}

static ascend_ops_status start_call(ascend_ops_call *outer,
                                    const struct operator_description *description,
                                    const void *args, const ascend_ops_options *options,
                                    unsigned private_flags) {
    if (!outer) {
        return ASCEND_OPS_BAD_TYPE;
    }
    /* Member by member, because zeroing the whole would take as long as a small call. */
    struct call *call = inside(outer);
    outer->result = (ascend_ops_array){0};
    outer->message[0] = '\0';
    call->result = &outer->result;
    call->message = outer->message;
    call->status = ASCEND_OPS_OK;
    call->description = description;
    call->args = args;
    call->private_flags = private_flags;
    call->options = options ? *options : (ascend_ops_options){0};
    call->argument_count = call->data_count = 0;
    call->mask = call->labels = call->entries = NULL;
    call->row_axis = call->result_lacks = call->summed = call->counted = 0;
    call->new_axis = NO_AXIS;
    call->zeroing = ZEROS_SPARE_NOTHING;
    call->is_elementwise = call->sums = call->is_mean = false;
    call->passes_upstream = call->spoils_bad_rows = false;
    call->summary_size = call->summary_per_row = 0;
    call->summary = NULL;
    call->outer = plan(call) ? outer : NULL;
    return call->status;
}

ascend_ops_status plan_call(ascend_ops_call *outer, const struct operator_description *description,
                            const void *args, const ascend_ops_options *options) {
    return start_call(outer, description, args, options, 0);
}

ascend_ops_status plan_trusted_call(ascend_ops_call *outer,
                                    const struct operator_description *description,
                                    const void *args, const ascend_ops_options *options) {
    return start_call(outer, description, args, options, PRIVATE_FLAGS);
}
