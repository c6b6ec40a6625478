/* A planned call, as the operators see it. */
#pragma once

#include "api/operator.h"
#include "engine/watch.h"
#include "platform/float_state.h"

/* Flags of an ascend_ops_array that only this project's bindings set. */
enum {
    JUST_ALLOCATED = 1 << 8, /* allocated for this very plan, so checks are skipped */
    FRESH_PAGES = 1 << 9,    /* the memory has not been faulted in yet */
    ZEROED = 1 << 10,
    /* A Python integer beyond 64 bits. Its data is two doubles: the integer rounded to nearest, and
     * rounded to odd. Narrowing the second to a smaller float avoids double rounding. */
    LONG_INTEGER = 1 << 11,
    WELL_FORMED = 1 << 12, /* its dtype, shape and strides are known to be valid */
    PRIVATE_FLAGS = JUST_ALLOCATED | FRESH_PAGES | ZEROED | LONG_INTEGER | WELL_FORMED,
};

/* What a call would gain from a result that starts as zeros. */
enum zeroing {
    ZEROS_SPARE_NOTHING,
    ZEROS_SPARE_STORES, /* most stores are saved, but every page is still touched */
    ZEROS_SPARE_PAGES   /* most pages would never be touched */
};

enum { NOT_IN_A_LIST = -1, NO_AXIS = -1, MOST_ARGUMENTS = ASCEND_OPS_MAX_INPUTS + 4 };

/* An array that was passed. */
struct argument {
    const ascend_ops_array *array;
    const struct parameter *parameter;
    int index;
};

/* Indices are read as int64. A uint64 keeps its bits, and so may look negative. */
struct ignored_index {
    bool given;
    int64_t bits;
};

/* The element that a call was refused for, so that a binding need not read it from the message. */
struct bad_element {
    const struct argument *argument; /* NULL if the refusal was for anything else */
    ptrdiff_t position[MAX_AXES];    /* along each axis of that argument */
    const char *allowed;             /* the end of the message */
};

/* Lives in ascend_ops_call's `private_state`, an array of double, and so needs may_alias. */
struct __attribute__((may_alias)) call {
    ascend_ops_call *outer; /* NULL unless planning succeeded */
    ascend_ops_array *result;
    char *message;
    struct bad_element bad_element;
    const struct operator_description *description;
    const void *args;
    ascend_ops_options options;
    ascend_ops_status status;
    unsigned private_flags;         /* PRIVATE_FLAGS after plan_trusted_call; else 0 */
    int argument_count, data_count; /* the data comes first */
    struct argument arguments[MOST_ARGUMENTS];
    /* Each is NULL if the call has none. `entries` points at the ENTRY_CLASSES argument, and
     * entries[1] is the ENTRY_DATA. */
    const struct argument *mask, *labels, *entries;

    /* The rest is set by planning, mostly through api/rules.h. */
    struct shape shape; /* of the data, broadcast */
    enum dtype precision;
    axis_set row_axis;     /* the axis of the classes, if any; the mask lacks this axis */
    axis_set result_lacks; /* axes of the shape that the result has no place for */
    int new_axis;          /* the axis that the result adds, or NO_AXIS */
    bool is_elementwise;
    enum zeroing zeroing;
    bool passes_upstream; /* each DATA_LIST item's gradient equals the upstream gradient */
    /* If `sums` is set, the result is summed over the axes `summed` and divided by the number of
     * positions along `counted`. A mean counts only the positions inside the mask. */
    bool sums, is_mean;
    axis_set summed, counted;
    struct ignored_index ignored_label; /* a row with this label counts as masked out */
    struct shape result_shape;
    ptrdiff_t result_strides[MAX_AXES];
    int64_t own[8]; /* where the operator's `plan` leaves state for the passes */
    /* A summary is a few numbers for each row, which the forward pass saves so that the backward
     * pass need not compute them again. A binding that runs both passes may point `summary` at room
     * for `summary_size` doubles. The results are the same with or without one. */
    ptrdiff_t summary_size;
    int summary_per_row; /* for a binding that must make room before it knows the strides */
    double *summary;

    /* A binding that has no safe way to fail may set this after planning. A bad label or entry then
     * makes its row NaN, in the result and in the gradients. */
    bool spoils_bad_rows;

    /* Valid only between begin_work and end_work. */
    struct scratch *scratch;
    float_state float_state;
    bool is_hooked;
    struct watch watch;
    ptrdiff_t labelled_rows; /* rows neither masked out nor ignored; set by check_labels */
};

_Static_assert(sizeof(struct call) <= sizeof(((ascend_ops_call *)0)->private_state), "it must fit");

static inline struct call *inside(ascend_ops_call *call) {
    return (struct call *)call->private_state;
}

static inline const ascend_ops_array *data_of(const struct call *call, int number) {
    return call->arguments[number].array;
}

static inline const ascend_ops_array *mask_of(const struct call *call) {
    return call->mask ? call->mask->array : NULL;
}

/* As plan_call, but the arrays may carry PRIVATE_FLAGS. */
ascend_ops_status plan_trusted_call(ascend_ops_call *outer,
                                    const struct operator_description *description,
                                    const void *args, const ascend_ops_options *options);

static inline bool has_private_flag(const struct call *call, const ascend_ops_array *array,
                                    unsigned flag) {
    return array && (array->flags & call->private_flags & flag);
}

/* Checks that a call was planned and that its arrays have memory, as ascend_ops_forward and
 * ascend_ops_backward must first. */
bool check_runnable(ascend_ops_call *outer);

/* These bracket all work on arrays. They provide the scratch, set the floating-point modes, and
 * call the hooks if there are enough `elements`. end_work returns `done`, or false if a hook has
 * stopped the work. */
bool begin_work(struct call *call, ptrdiff_t elements);
bool end_work(struct call *call, bool done);

/* For a caller that splits a sum into parts and adds them up itself. It makes ascend_ops_forward
 * write undivided sums in float64, and writes what they would have been divided by to `divisors`,
 * a float64 array of the result's shape. */
ascend_ops_status leave_undivided(ascend_ops_call *outer, const ascend_ops_array *divisors);
