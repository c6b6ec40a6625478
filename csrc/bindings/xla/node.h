/* One call in an XLA program, read into the C API's arguments.
 *
 * ascend_ops/_adapters/jax/traced.py writes the call. Its inputs are the operands, in the order of
 * the parameters, and its outputs the result and the summary. A backward call has the upstream
 * gradient and the summary as two more inputs, and the gradients as outputs. Its attributes are:
 *
 *   operator     the operator's name
 *   ndim         of the first output. jax.vmap adds batch axes in front of every buffer's own.
 *   weak         a bit for each operand whose dtype does not promote
 *   packed       a letter for each operand: 'f', 'i' or 'u' if it holds float64, int64 or uint64 as
 *                pairs of uint32 along one more axis, because JAX would narrow those types
 *   may_not_fail 1 where the program may run on several devices; see handler.c
 *   wanted       in a backward call, a bit for each operand whose gradient is an output
 *   a parameter  its number of operands, a choice's name, a set of axes as bits, or an integer.
 *                One that is None is left out. */
#pragma once

#include "api/call.h"
#include "bindings/xla/interface.h"

/* Beside the operands, a call has a result or an upstream gradient, a summary, and gradients. */
enum { MOST_BUFFERS = 2 * MOST_ARGUMENTS + 2 };

struct buffer {
    char *data;
    const ptrdiff_t *shape;            /* starts with the batch axes, any of which may be 1 */
    const struct parameter *parameter; /* of an operand or a gradient; else NULL */
};

struct node {
    ascend_ops_call call;
    const struct operator_description *description;
    union {
        max_align_t alignment;
        char bytes[LARGEST_ARGUMENTS_BYTES];
    } args;
    ptrdiff_t axes[MAX_AXES];
    ascend_ops_array integers[MOST_OWN_PARAMETERS];

    int batch_ndim;
    const ptrdiff_t *batch_shape;
    int operand_count, buffer_count; /* the operands come first */
    struct buffer buffers[MOST_BUFFERS];
    ascend_ops_array arrays[MOST_BUFFERS]; /* each buffer's part for one example of the batch */
    const ascend_ops_array *result;        /* in a backward call, the upstream gradient */
    const ascend_ops_array *summary;

    bool is_backward, may_not_fail;
    int gradient_count;
    const ascend_ops_array *gradients[MOST_ARGUMENTS];
};

/* `node` starts as zeros. False means that the call does not keep to the form above. */
bool read_node(struct node *node, const struct xla_frame *frame);
