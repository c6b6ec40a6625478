#include "bindings/xla/handler.h"

#include "api/rules.h"
#include "bindings/xla/node.h"
#include "engine/convert.h"
#include "platform/memory.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

/* Points every array at its part for one example, counted in C order along the batch axes. */
static void select_example(struct node *node, ptrdiff_t example) {
    for (int i = 0; i < node->buffer_count; i++) {
        const struct buffer *buffer = &node->buffers[i];
        ascend_ops_array *array = &node->arrays[i];
        ptrdiff_t stride = array_size(array) * dtype_size(dtype_of(array));
        ptrdiff_t offset = 0;
        ptrdiff_t rest = example;
        for (int axis = node->batch_ndim - 1; axis >= 0; rest /= node->batch_shape[axis--]) {
            offset += rest % node->batch_shape[axis] % buffer->shape[axis] * stride;
            stride *= buffer->shape[axis];
        }
        array->data = offset ? buffer->data + offset : buffer->data;
    }
}

static ascend_ops_status plan_example(struct node *node) {
    /* XLA's threads flush subnormal numbers to zero. */
    const float_state state = float_state_enter();
    for (int i = 0; i < node->operand_count; i++) {
        const struct parameter *parameter = node->buffers[i].parameter;
        if (parameter->role == REAL) {
            read_element(&node->arrays[i], 0, DTYPE_FLOAT64, node->args.bytes + parameter->offset);
        }
    }
    float_state_leave(state);
    const ascend_ops_options options = {.dtype = node->result->dtype};
    return plan_call(&node->call, node->description, &node->args, &options);
}

static ascend_ops_status compute_example(struct node *node) {
    const ascend_ops_status status = plan_example(node);
    if (status != ASCEND_OPS_OK) {
        return status;
    }
    /* The forward and backward calls both see arrays in C order, and so agree on whether there is a
     * summary. */
    struct call *call = inside(&node->call);
    call->spoils_bad_rows = node->may_not_fail;
    if (call->summary_size > 0 && call->summary_size == array_size(node->summary)) {
        call->summary = node->summary->data;
    }
    return node->is_backward ? ascend_ops_backward(&node->call, node->result, node->gradients,
                                                   node->gradient_count)
                             : ascend_ops_forward(&node->call, node->result);
}

static int first_output(const struct node *node) {
    return node->operand_count + (node->is_backward ? 2 : 0);
}

/* If a call failed on one device of several, the others would wait for it in their next collective
 * until XLA ended the process. So with several devices a bad value gives NaN instead: in its own
 * row if it is a label or an entry, and otherwise everywhere. Outputs that cannot hold NaN have
 * every bit set, since zeros would pass for a result. */
static ascend_ops_status run_example(struct node *node) {
    const ascend_ops_status status = compute_example(node);
    if (status != ASCEND_OPS_BAD_VALUE || !node->may_not_fail) {
        return status;
    }
    for (int i = first_output(node); i < node->buffer_count; i++) {
        const ascend_ops_array *output = &node->arrays[i];
        if (dtype_is_float(dtype_of(output))) {
            fill_array(output, NAN);
        } else if (array_size(output) > 0) {
            const int byte = dtype_of(output) == DTYPE_BOOL ? true : 0xff;
            memset(output->data, byte, ascend_ops_bytes(output));
        }
    }
    return ASCEND_OPS_OK;
}

static ptrdiff_t examples_in(const struct node *node, const ptrdiff_t *shape) {
    return array_size(&(ascend_ops_array){.ndim = node->batch_ndim, .shape = shape});
}

/* True of a parameter, such as a coefficient or a temperature, that does not vary by position. */
static bool is_same_for_each_element(const struct parameter *parameter) {
    return parameter && has_trait(parameter->role, IS_SHARED);
}

static bool can_join_examples(struct node *node) {
    bool can = plan_example(node) == ASCEND_OPS_OK && joins_examples(inside(&node->call));
    for (int i = 0; can && i < node->buffer_count; i++) {
        const struct buffer *buffer = &node->buffers[i];
        can = !is_same_for_each_element(buffer->parameter) || examples_in(node, buffer->shape) == 1;
    }
    return can;
}

struct joined_axes {
    ptrdiff_t sizes[MAX_AXES], strides[MAX_AXES];
};

/* Makes the batch axes the first ones of a single example. */
static void join_examples(struct node *node, struct joined_axes *joined) {
    for (int i = 0; i < node->buffer_count; i++) {
        const struct buffer *buffer = &node->buffers[i];
        ascend_ops_array *array = &node->arrays[i];
        if (is_same_for_each_element(buffer->parameter)) {
            continue;
        }
        array->ndim += node->batch_ndim;
        array->shape = joined[i].sizes;
        array->strides = joined[i].strides;
        ptrdiff_t stride = dtype_size(dtype_of(array));
        for (int axis = array->ndim - 1; axis >= 0; stride *= buffer->shape[axis--]) {
            const ptrdiff_t own = buffer->shape[axis];
            joined[i].sizes[axis] = axis < node->batch_ndim ? node->batch_shape[axis] : own;
            joined[i].strides[axis] = own == joined[i].sizes[axis] ? stride : 0;
        }
    }
    for (const struct parameter *each = node->description->parameters; each->name; each++) {
        if (each->role == AXIS) {
            ptrdiff_t *axis = (ptrdiff_t *)(node->args.bytes + each->offset);
            *axis += *axis >= 0 ? node->batch_ndim : 0;
        }
    }
}

static ascend_ops_status run_batch(struct node *node) {
    const ptrdiff_t examples = examples_in(node, node->batch_shape);
    if (examples > 1) {
        select_example(node, 0);
        struct joined_axes *joined =
            can_join_examples(node) ? malloc(node->buffer_count * sizeof *joined) : NULL;
        if (joined) {
            join_examples(node, joined);
            const ascend_ops_status status = run_example(node);
            free(joined);
            return status;
        }
    }
    ascend_ops_status status = ASCEND_OPS_OK;
    for (ptrdiff_t example = 0; example < examples && status == ASCEND_OPS_OK; example++) {
        select_example(node, example);
        status = run_example(node);
    }
    return status;
}

/* XLA maps new pages for a large output but, unlike NumPy, does not ask for huge ones. */
static void advise_on_outputs(const struct node *node) {
    for (int i = first_output(node); i < node->buffer_count; i++) {
        const ascend_ops_array *example = &node->arrays[i];
        prefer_huge_pages(node->buffers[i].data, examples_in(node, node->buffers[i].shape) *
                                                     array_size(example) *
                                                     dtype_size(dtype_of(example)));
    }
}

static void *new_error(const struct xla_frame *frame, int code, const char *message) {
    struct xla_error_request request = {{sizeof request, NULL}, message, code};
    return frame->runtime->create_error(&request);
}

static void *run_node(struct node *node, const struct xla_frame *frame) {
    if (!read_node(node, frame)) {
        return new_error(frame, XLA_INVALID_ARGUMENT,
                         "this call was not traced by this release of ascend_ops; trace it again");
    }
    advise_on_outputs(node);
    const ascend_ops_status status = run_batch(node);
    if (status == ASCEND_OPS_OK) {
        return NULL;
    }
    char message[2 * sizeof node->call.message];
    snprintf(message, sizeof message, "%s: %s", node->description->name, node->call.message);
    return new_error(frame,
                     status == ASCEND_OPS_NO_MEMORY ? XLA_RESOURCE_EXHAUSTED : XLA_INVALID_ARGUMENT,
                     message);
}

/* XLA's runtime refuses a handler whose minor version is later than the runtime's, or years older.
 * Minor versions only add members, which this handler does not use, so the handler reports the
 * runtime's minor version as its own. */
static void answer_query(const struct xla_frame *frame, struct xla_metadata *answer) {
    answer->version = (struct xla_version){
        {sizeof answer->version, NULL}, XLA_MAJOR_VERSION, frame->runtime->version.minor};
    answer->traits = 0;
}

void *handle_xla_call(const struct xla_frame *frame) {
    struct xla_extension *extension = frame->header.extension;
    if (extension && extension->type == XLA_METADATA_QUERY) {
        answer_query(frame, ((struct xla_metadata_query *)extension)->answer);
        return NULL;
    }
    struct node *node = calloc(1, sizeof *node);
    if (!node) {
        return new_error(frame, XLA_RESOURCE_EXHAUSTED, "no memory for a call of ascend_ops");
    }
    void *error = run_node(node, frame);
    free(node);
    return error;
}
