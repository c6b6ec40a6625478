#include "api/rules.h"

const struct choices REDUCTIONS = {{"none", "mean", "sum", "batchmean"},
                                   "Reduction",
                                   "'none', 'mean', 'sum', 'batchmean', 0 to 3 or a Reduction"};

/* "batchmean" is among the names so that its error can say what to use instead. */
const struct choices ROW_REDUCTIONS = {{"none", "mean", "sum", "batchmean"},
                                       "Reduction",
                                       "'none', 'mean', 'sum', 0 to 2 or a Reduction"};

static bool fail_to_broadcast(struct call *call, int axis, int second) {
    const struct argument *first = call->arguments;
    while (own_size(first->array, 0, &call->shape, axis) == 1) {
        first++;
    }
    return FAIL(call, BAD_VALUE,
                "%s has shape %s and %s has shape %s; they must broadcast against each other",
                name_text(first).chars, shape_text(first->array).chars,
                name_text(&call->arguments[second]).chars, shape_text(data_of(call, second)).chars);
}

int take_the_shared_shape(struct call *call) {
    const ascend_ops_array *first = data_of(call, 0);
    call->shape.ndim = first->ndim;
    for (int axis = 0; axis < first->ndim; axis++) {
        call->shape.sizes[axis] = first->shape[axis];
    }
    int sharing = 1;
    while (sharing < call->data_count &&
           has_shape(data_of(call, sharing), first->ndim, first->shape)) {
        sharing++;
    }
    return sharing;
}

OUT_OF_LINE bool broadcast_unlike_data(struct call *call) {
    struct shape *shape = &call->shape;
    shape->ndim = 0;
    for (int i = 0; i < call->data_count; i++) {
        shape->ndim = (int)larger(shape->ndim, data_of(call, i)->ndim);
    }
    for (int axis = 0; axis < shape->ndim; axis++) {
        ptrdiff_t size = 1;
        for (int i = 0; i < call->data_count; i++) {
            const ptrdiff_t own = own_size(data_of(call, i), 0, shape, axis);
            if (own != size && own != 1 && size != 1) {
                return fail_to_broadcast(call, axis, i);
            }
            size = own == 1 ? size : own;
        }
        shape->sizes[axis] = size;
    }
    return shape->ndim < 2 || checked_bytes(1, shape->ndim, shape->sizes) >= 0 ||
           FAIL(call, NO_MEMORY, "the inputs broadcast to %s, more elements than an array can have",
                tuple_text(shape->ndim, shape->sizes).chars);
}

bool broadcast_data(struct call *call) {
    return take_the_shared_shape(call) == call->data_count || broadcast_unlike_data(call);
}

bool check_axis(struct call *call, ptrdiff_t given, int ndim, int *axis) {
    if (ndim == 0) {
        return FAIL(call, BAD_AXIS, "axis %td is out of bounds: 0-d arrays have no axes", given);
    }
    if (given < -ndim || given >= ndim) {
        return FAIL(call, BAD_AXIS, "axis %td is out of bounds: it must be from %d to %d", given,
                    -ndim, ndim - 1);
    }
    *axis = (int)(given < 0 ? given + ndim : given);
    return true;
}

bool check_axes(struct call *call, ascend_ops_axes given, axis_set *axes) {
    const int ndim = call->shape.ndim;
    *axes = given.items ? 0 : all_axes(ndim);
    if (given.items && given.count < 0) {
        return FAIL(call, BAD_VALUE, "axis has a count of %d; it must be 0 or more", given.count);
    }
    for (int i = 0; given.items && i < given.count; i++) {
        int axis = 0;
        /* As in np.sum, a 0-d array accepts a single axis of 0 or -1. */
        if (!check_axis(call, given.items[i], ndim == 0 && given.count == 1 ? 1 : ndim, &axis)) {
            return false;
        }
        if (has_axis(*axes, axis)) {
            return FAIL(call, BAD_VALUE, "axis must be free of duplicates, not %s",
                        tuple_text(given.count, given.items).chars);
        }
        *axes |= only_axis(axis) & all_axes(ndim);
    }
    return true;
}

void shape_without(const struct shape *shape, axis_set axes, bool keepdims, struct shape *reduced) {
    reduced->ndim = 0;
    for (int axis = 0; axis < shape->ndim; axis++) {
        if (!has_axis(axes, axis) || keepdims) {
            reduced->sizes[reduced->ndim++] = has_axis(axes, axis) ? 1 : shape->sizes[axis];
        }
    }
}

bool check_mask(struct call *call) {
    if (!call->mask) {
        return true;
    }
    struct shape masked;
    shape_without(&call->shape, call->row_axis, false, &masked);
    return check_broadcasts(call, call->mask->array, call->mask->parameter->name, &masked,
                            call->row_axis ? "rows" : "terms");
}

static bool has_dtype(unsigned dtypes, enum dtype type) { return (dtypes >> type & 1) != 0; }

static enum dtype promote_integers(ptrdiff_t signed_size, ptrdiff_t unsigned_size) {
    static const enum dtype by_size[][2] = {
        {DTYPE_BOOL, DTYPE_BOOL},          [1] = {DTYPE_UINT8, DTYPE_INT8},
        [2] = {DTYPE_UINT16, DTYPE_INT16}, [4] = {DTYPE_UINT32, DTYPE_INT32},
        [8] = {DTYPE_UINT64, DTYPE_INT64}, [16] = {DTYPE_FLOAT64, DTYPE_FLOAT64}};
    return signed_size == 0 ? by_size[unsigned_size][0]
                            : by_size[larger(signed_size, 2 * unsigned_size)][1];
}

enum dtype promote(unsigned dtypes) {
    if ((dtypes & (dtypes - 1)) == 0) {
        const enum dtype only = (enum dtype)__builtin_ctz(dtypes);
        return dtype_is_float8(only) ? DTYPE_FLOAT32 : only;
    }
    ptrdiff_t floats = 0;
    ptrdiff_t integers[2] = {0, 0}; /* the largest unsigned and signed sizes */
    for (enum dtype type = DTYPE_BFLOAT16; type <= DTYPE_FLOAT8_E5M2; type++) {
        if (has_dtype(dtypes, type) && type != DTYPE_BOOL) {
            ptrdiff_t *size =
                dtype_is_whole(type) ? &integers[dtype_is_signed_integer(type)] : &floats;
            *size = larger(*size, dtype_size(dtype_is_float8(type) ? DTYPE_FLOAT32 : type));
        }
    }
    if (floats == 0) {
        return promote_integers(integers[1], integers[0]);
    }
    /* A float holds every integer of half its size. */
    const ptrdiff_t size = larger(floats, 2 * larger(integers[0], integers[1]));
    const bool bfloat16 = has_dtype(dtypes, DTYPE_BFLOAT16);
    if (size == 2 && bfloat16 != has_dtype(dtypes, DTYPE_FLOAT16)) {
        return bfloat16 ? DTYPE_BFLOAT16 : DTYPE_FLOAT16;
    }
    return size <= 4 ? DTYPE_FLOAT32 : DTYPE_FLOAT64;
}

void settle_dtypes(struct call *call, enum default_dtype rule) {
    unsigned dtypes = 0;
    bool has_float = false;
    for (int i = 0; i < call->data_count + (call->entries != NULL); i++) {
        const ascend_ops_array *array =
            i < call->data_count ? data_of(call, i) : call->entries[1].array;
        if (!(array->flags & ASCEND_OPS_WEAK)) {
            dtypes |= 1U << array->dtype;
            has_float |= !dtype_is_whole(dtype_of(array));
        }
    }
    enum dtype promoted = has_float ? promote(dtypes) : DTYPE_FLOAT64;
    promoted = rule == AT_LEAST_FLOAT32 && dtype_is_half(promoted) ? DTYPE_FLOAT32 : promoted;
    call->result->dtype = call->options.dtype ? call->options.dtype : (ascend_ops_dtype)promoted;
    const bool is_wide = promoted == DTYPE_FLOAT64 || dtype_of(call->result) == DTYPE_FLOAT64;
    call->precision = is_wide ? DTYPE_FLOAT64 : DTYPE_FLOAT32;
}

static bool is_broadcast(const ascend_ops_array *array) {
    bool repeats = false;
    for (int axis = 0; array->strides && axis < array->ndim; axis++) {
        repeats |= array->strides[axis] == 0 && array->shape[axis] != 1;
    }
    return repeats;
}

bool follow_order_of(const ascend_ops_array *model, enum dtype type, ptrdiff_t *strides) {
    if (!model->strides || is_broadcast(model)) {
        return false;
    }
    int order[MAX_AXES]; /* the slowest axis first */
    bool is_c_order = true;
    for (int axis = 0; axis < model->ndim; axis++) {
        int place = axis;
        for (; place > 0 &&
               distance_of(model->strides[order[place - 1]]) < distance_of(model->strides[axis]);
             place--) {
            order[place] = order[place - 1];
            is_c_order = is_c_order && (model->shape[axis] == 1 || model->shape[order[place]] == 1);
        }
        order[place] = axis;
    }
    ptrdiff_t stride = dtype_size(type);
    if (is_c_order || checked_bytes(stride, model->ndim, model->shape) <= 0) {
        return false;
    }
    for (int place = model->ndim - 1; place >= 0; place--) {
        strides[order[place]] = stride;
        stride *= model->shape[order[place]];
    }
    return true;
}

void plan_elementwise_result(struct call *call) {
    plan_reduced_result(call, 0, false);
    call->is_elementwise = true;
    for (int i = 0; i < call->data_count && call->shape.ndim > 1; i++) {
        const ascend_ops_array *array = data_of(call, i);
        if (has_shape(array, call->shape.ndim, call->shape.sizes) && !is_broadcast(array)) {
            if (follow_order_of(array, dtype_of(call->result), call->result_strides)) {
                call->result->strides = call->result_strides;
            }
            return;
        }
    }
}

void plan_reduced_result(struct call *call, axis_set axes, bool keepdims) {
    shape_without(&call->shape, axes, keepdims, &call->result_shape);
    call->result_lacks = keepdims ? 0 : axes;
}

void plan_sum(struct call *call, ascend_ops_reduction reduction, axis_set axes) {
    call->sums = true;
    call->summed = axes;
    call->is_mean = reduction == ASCEND_OPS_REDUCE_MEAN;
    call->counted = call->is_mean                              ? axes
                    : reduction == ASCEND_OPS_REDUCE_BATCHMEAN ? axes & only_axis(0)
                                                               : 0;
}

bool joins_examples(const struct call *call) {
    bool joins = !call->sums && !call->row_axis;
    for (int i = 0; joins && i < call->argument_count; i++) {
        const struct argument *argument = &call->arguments[i];
        joins = !has_trait(argument->parameter->role, VARIES_BY_POSITION) ||
                has_shape(argument->array, call->shape.ndim, call->shape.sizes);
    }
    return joins;
}
