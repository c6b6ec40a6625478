#include "api/labels.h"
#include "api/rules.h"
#include "api/sums.h"
#include "engine/convert.h"
#include "ops/one_hot/indices.h"
#include "ops/one_hot/values.h"
#include "ops/one_hot/write.h"

#include <stdlib.h>

typedef ascend_ops_one_hot_args arguments;

static const struct choices POLICIES = {{"off", "raise", "wrap"}, NULL, "'off', 'raise' or 'wrap'"};

/* The row sizes from which to ask for a zeroed result when `off` is 0. A large result is likely to
 * get fresh pages, which are zero at no cost. Otherwise calloc clears it on one thread, a risk
 * worth taking only if writing the `on` values leaves most cache lines untouched. */
enum { SPARSE_ROW_BYTES = 1024, PAGE_SKIPPING_ROW_BYTES = 4 << 20 };

_Static_assert(sizeof(struct one_hot) <= sizeof(((struct call *)0)->own), "it must fit");

static bool is_zero(const char value[8]) {
    static const char zeros[8];
    return memcmp(value, zeros, sizeof zeros) == 0;
}

static bool plan(struct call *call) {
    const arguments *args = call->args;
    const int ndim = args->x->ndim;
    if (ndim == MAX_AXES) {
        return FAIL(call, BAD_VALUE, "x has %d dimensions; it must have fewer, as one is added",
                    MAX_AXES);
    }
    struct one_hot one_hot = {0};
    if (!broadcast_data(call) || !check_axis(call, args->axis, ndim + 1, &call->new_axis) ||
        !read_ignored_index(call, args->ignore_index, args->x, &one_hot.ignored) ||
        !settle_one_hot_values(call, one_hot.on, one_hot.off) || !settle_depth(call, &one_hot)) {
        return false;
    }
    one_hot.wrap = args->out_of_range == ASCEND_OPS_WRAP && dtype_of(args->x) != DTYPE_UINT64;
    memcpy(call->own, &one_hot, sizeof one_hot);
    call->precision = DTYPE_FLOAT64;
    const ptrdiff_t size = dtype_size(dtype_of(call->result));
    if (is_zero(one_hot.off) && one_hot.depth >= SPARSE_ROW_BYTES / size) {
        call->zeroing = one_hot.depth >= PAGE_SKIPPING_ROW_BYTES / size ? ZEROS_SPARE_PAGES
                                                                        : ZEROS_SPARE_STORES;
    }
    call->result_shape.ndim = ndim + 1;
    for (int axis = 0; axis < ndim; axis++) {
        call->result_shape.sizes[axis + (axis >= call->new_axis)] = args->x->shape[axis];
    }
    call->result_shape.sizes[call->new_axis] = one_hot.depth;
    return true;
}

/* Writes a result that has elements. */
static void encode(struct call *call, struct one_hot *one_hot, const ascend_ops_array *out) {
    const ptrdiff_t size = dtype_size(dtype_of(out));
    ptrdiff_t strides[MAX_AXES]; /* of `out`, without the new axis */
    ptrdiff_t in_c_order = size;
    one_hot->c_contiguous = true;
    for (int axis = out->ndim - 1; axis >= 0; in_c_order *= out->shape[axis--]) {
        /* The stride of an axis of length 1 can be anything. */
        const bool is_own = out->strides && out->shape[axis] > 1;
        const ptrdiff_t stride = is_own ? out->strides[axis] : in_c_order;
        one_hot->c_contiguous &= stride == in_c_order;
        if (axis == call->new_axis) {
            one_hot->depth_stride = one_hot->depth > 1 ? stride : size;
        } else {
            strides[axis - (axis > call->new_axis)] = stride;
        }
    }
    one_hot->zeroed = (out->flags & ZEROED) != 0;
    if (out->flags & ASCEND_OPS_SWAPPED) {
        swap_bytes(one_hot->on, size, 1);
        swap_bytes(one_hot->off, size, 1);
    }
    const ascend_ops_array first_class = {out->data,         out->dtype, call->shape.ndim,
                                          call->shape.sizes, strides,    out->flags};
    struct layout *layout = &call->scratch->layout;
    layout_begin(layout, &call->shape);
    layout_add(layout, data_of(call, 0), 0);
    layout_add(layout, &first_class, 0);
    layout_finish(layout, C_ORDER);
    layout->fresh_pages = (out->flags & FRESH_PAGES) != 0;
    write_one_hot(one_hot, call->scratch);
}

static bool check_indices(struct call *call) {
    struct one_hot one_hot;
    memcpy(&one_hot, call->own, sizeof one_hot);
    return ((const arguments *)call->args)->out_of_range != ASCEND_OPS_RAISE ||
           check_index_range(call, &one_hot);
}

static bool forward(struct call *call, const ascend_ops_array *out) {
    struct one_hot one_hot;
    memcpy(&one_hot, call->own, sizeof one_hot);
    if (array_size(out) > 0) {
        encode(call, &one_hot, out);
    }
    return true;
}

/* A value's gradient is the sum of the upstream gradient over the places that hold it. */
static bool backward(struct call *call, const ascend_ops_array *upstream,
                     const ascend_ops_array *const *gradients) {
    struct one_hot one_hot;
    memcpy(&one_hot, call->own, sizeof one_hot);
    ascend_ops_array places = *call->result;
    places.dtype = ASCEND_OPS_UINT8;
    if (!allocate_temporary(call, &places)) {
        return false;
    }
    one_hot.on[0] = 1;
    one_hot.off[0] = 2;
    encode(call, &one_hot, &places);
    struct sums sums = {.summed = SUMS_BY_GROUP,
                        .shape = &call->result_shape,
                        .axes = all_axes(places.ndim),
                        .operands = {upstream, &places}};
    ascend_ops_array elements[2];
    for (int i = 0; i < 2; i++) {
        if (gradients[i]) {
            elements[i] = *gradients[i];
            elements[i].ndim = 0;
            sums.out[i] = &elements[i];
        }
    }
    write_sums(call, &sums);
    free(places.data);
    return true;
}

const struct operator_description one_hot_description = {
    .name = "one_hot",
    .kind = ENCODING,
    .parameters =
        {
            PARAMETER(arguments, x, INDICES),
            PARAMETER(arguments, depth, SIZE),
            PARAMETER(arguments, on_value, VALUE),
            PARAMETER(arguments, off_value, VALUE),
            PARAMETER(arguments, axis, AXIS),
            CHOICE_PARAMETER(arguments, out_of_range, &POLICIES),
            PARAMETER(arguments, ignore_index, INTEGER),
        },
    .plan = plan,
    .check_elements = check_indices,
    .forward = forward,
    .backward = backward,
};

ascend_ops_status ascend_ops_plan_one_hot(ascend_ops_call *call, const arguments *args,
                                          const ascend_ops_options *options) {
    return plan_call(call, &one_hot_description, args, options);
}
