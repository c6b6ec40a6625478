#include "api/arrays.h"
#include "api/elements.h"
#include "engine/overlap.h"

#include <stdlib.h>

static bool is_same_view(const ascend_ops_array *a, const ascend_ops_array *b) {
    bool same = a->data == b->data && dtype_size(dtype_of(a)) == dtype_size(dtype_of(b)) &&
                has_shape(a, b->ndim, b->shape);
    for (int axis = 0; same && axis < a->ndim; axis++) {
        same = a->shape[axis] == 1 || stride_of(a, axis) == stride_of(b, axis);
    }
    return same;
}

static bool would_overwrite_an_input(const struct call *call, const ascend_ops_array *out) {
    for (int i = 0; i < call->argument_count; i++) {
        const ascend_ops_array *input = call->arguments[i].array;
        if (!(call->is_elementwise && is_same_view(input, out)) && arrays_may_overlap(input, out)) {
            return true;
        }
    }
    return false;
}

static bool check_out(struct call *call, const ascend_ops_array *out) {
    return check_writable(call, out, "out", call->result, "the result") &&
           // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): check_writable refuses NULL
           (out->dtype == call->result->dtype ||
            FAIL(call, BAD_TYPE, "out has dtype %s; it must have the result's, %s",
                 dtype_name(dtype_of(out)), dtype_name(dtype_of(call->result))));
}

static bool forward_through_a_temporary(struct call *call, const ascend_ops_array *out) {
    ascend_ops_array temporary = *call->result;
    temporary.flags = out->flags & ASCEND_OPS_SWAPPED;
    const bool done =
        allocate_temporary(call, &temporary) && call->description->forward(call, &temporary);
    if (done && !is_stopped(call->scratch)) {
        copy_array(&temporary, out);
    }
    free(temporary.data);
    return done;
}

ascend_ops_status ascend_ops_forward(ascend_ops_call *outer, const ascend_ops_array *out) {
    if (!outer) {
        return ASCEND_OPS_BAD_TYPE;
    }
    struct call *call = inside(outer);
    const bool is_own = call->outer == outer && has_private_flag(call, out, JUST_ALLOCATED);
    if ((is_own || (check_runnable(outer) && check_out(call, out))) &&
        begin_work(call, larger(shape_size(&call->shape), shape_size(&call->result_shape)))) {
        const bool is_direct = is_own || !would_overwrite_an_input(call, out);
        end_work(call,
                 check_elements(call) && (is_direct ? call->description->forward(call, out)
                                                    : forward_through_a_temporary(call, out)));
    }
    return call->status;
}
