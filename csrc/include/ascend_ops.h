/* The C API of ascend_ops, for C11 and C++. docs/c_api.md is its guide, and docs/operators.md has
 * the operators' rules and error bounds.
 *
 * A call takes two steps. An ascend_ops_plan_* function checks the arguments and works out the
 * result's shape and dtype. ascend_ops_forward then computes the result, or ascend_ops_backward the
 * gradients. Bad input gives a status and a message before anything is written, and never aborts.
 *
 * Any thread may call, and several at once, each with its own ascend_ops_call. Later releases may
 * add members to the structs, where zero will keep today's meaning: start from a zeroed struct, and
 * compile against the header of the library that you link. */
#ifndef ASCEND_OPS_H
#define ASCEND_OPS_H

#include <stdbool.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

#if defined(_WIN32) && defined(ASCEND_OPS_BUILDING)
#define ASCEND_OPS_API __declspec(dllexport)
#elif defined(__GNUC__) && !defined(_WIN32)
#define ASCEND_OPS_API __attribute__((visibility("default")))
#else
#define ASCEND_OPS_API
#endif

enum { ASCEND_OPS_MAX_DIMS = 64, ASCEND_OPS_MAX_INPUTS = 32 };

typedef enum ascend_ops_status {
    ASCEND_OPS_OK,
    ASCEND_OPS_BAD_TYPE,   /* a dtype that is not allowed, or a missing or malformed array */
    ASCEND_OPS_BAD_VALUE,  /* a shape, an option or an element */
    ASCEND_OPS_BAD_AXIS,   /* an axis that the arrays lack */
    ASCEND_OPS_NO_MEMORY,  /* allocation failed, or the result fits no memory */
    ASCEND_OPS_INTERRUPTED /* by a hook; what was being written is left incomplete */
} ascend_ops_status;

typedef enum ascend_ops_dtype {
    ASCEND_OPS_NO_DTYPE,
    ASCEND_OPS_BFLOAT16,
    ASCEND_OPS_FLOAT16,
    ASCEND_OPS_FLOAT32,
    ASCEND_OPS_FLOAT64,
    ASCEND_OPS_BOOL, /* one byte */
    ASCEND_OPS_INT8,
    ASCEND_OPS_UINT8,
    ASCEND_OPS_INT16,
    ASCEND_OPS_UINT16,
    ASCEND_OPS_INT32,
    ASCEND_OPS_UINT32,
    ASCEND_OPS_INT64,
    ASCEND_OPS_UINT64,
    ASCEND_OPS_FLOAT8_E4M3FN, /* this and the next are for inputs only */
    ASCEND_OPS_FLOAT8_E5M2
} ascend_ops_dtype;

enum {
    ASCEND_OPS_SWAPPED = 1, /* the elements are in the other byte order */
    ASCEND_OPS_WEAK = 2     /* the dtype takes no part in promotion, like a Python number's */
};

/* An array in the caller's memory, at any alignment. */
typedef struct ascend_ops_array {
    void *data; /* the first element; may be NULL while only planning */
    ascend_ops_dtype dtype;
    int ndim;
    const ptrdiff_t *shape;
    const ptrdiff_t *strides; /* in bytes, of any sign; NULL for C order */
    unsigned flags;           /* any of ASCEND_OPS_SWAPPED and ASCEND_OPS_WEAK */
} ascend_ops_array;

/* Callbacks for a host such as an interpreter or a server. Each may be NULL, and is called on the
 * calling thread. */
typedef struct ascend_ops_hooks {
    /* Called before and after work that is long enough to be worth releasing a lock for. False from
     * `begin` interrupts the call, and then no `end` follows. */
    bool (*begin)(void *context);
    void (*end)(void *context);
    /* Called between `begin` and `end`, about twenty times a second. True interrupts the call. */
    bool (*should_stop)(void *context);
} ascend_ops_hooks;

/* Options that every operator takes. A NULL pointer to them stands for all zeros. */
typedef struct ascend_ops_options {
    ascend_ops_dtype dtype; /* of the result; ASCEND_OPS_NO_DTYPE lets the inputs decide */
    const ascend_ops_hooks *hooks;
    void *context; /* for the hooks */
} ascend_ops_options;

/* A planned call. It borrows the arguments that it was planned with, and holds nothing to free. It
 * can run any number of times, but cannot be copied. */
typedef struct ascend_ops_call {
    /* The result's dtype and shape, with strides that suit the inputs' order in memory. A copy of
     * this, with `data` pointing at ascend_ops_bytes(&result) bytes, is a valid `out`. */
    ascend_ops_array result;
    char message[512]; /* the reason for the last status other than ASCEND_OPS_OK */
    double private_state[448];
} ascend_ops_call;

/* The bytes that an array's elements take if they lie side by side; -1 if it is not valid. */
ASCEND_OPS_API ptrdiff_t ascend_ops_bytes(const ascend_ops_array *array);

/* Writes the result. `out` has its shape and dtype, and may overlap the inputs in any way. */
ASCEND_OPS_API ascend_ops_status ascend_ops_forward(ascend_ops_call *call,
                                                    const ascend_ops_array *out);

/* Writes the gradients of sum(upstream * result). `upstream` broadcasts to the result's shape.
 * `gradients` has `count` entries, in the order that the operator's arguments state, with NULL for
 * any that is not wanted. Each has its argument's shape and a float dtype, and overlaps nothing. */
ASCEND_OPS_API ascend_ops_status ascend_ops_backward(ascend_ops_call *call,
                                                     const ascend_ops_array *upstream,
                                                     const ascend_ops_array *const *gradients,
                                                     int count);

/* An elementwise function of one array. Gradients: x. */
typedef struct ascend_ops_unary_args {
    const char *function; /* its name in Python, such as "ndtri" */
    const ascend_ops_array *x;
} ascend_ops_unary_args;

ASCEND_OPS_API ascend_ops_status ascend_ops_plan_unary(ascend_ops_call *call,
                                                       const ascend_ops_unary_args *args,
                                                       const ascend_ops_options *options);

/* The values are CANN's. */
typedef enum ascend_ops_reduction {
    ASCEND_OPS_REDUCE_NONE,
    ASCEND_OPS_REDUCE_MEAN,
    ASCEND_OPS_REDUCE_SUM,
    ASCEND_OPS_REDUCE_BATCHMEAN
} ascend_ops_reduction;

typedef struct ascend_ops_axes {
    const ptrdiff_t *items; /* NULL for all axes */
    int count;
} ascend_ops_axes;

/* Gradients: x, target. */
typedef struct ascend_ops_kl_div_args {
    const ascend_ops_array *x, *target;
    ascend_ops_reduction reduction;
    bool log_target;
    ascend_ops_axes axis;
    bool keepdims;
    const ascend_ops_array *where; /* may be NULL */
} ascend_ops_kl_div_args;

ASCEND_OPS_API ascend_ops_status ascend_ops_plan_kl_div(ascend_ops_call *call,
                                                        const ascend_ops_kl_div_args *args,
                                                        const ascend_ops_options *options);

/* The last members of the arguments of every loss of logits. `where` may be NULL. */
#define ASCEND_OPS_LOSS_OPTIONS                                                                    \
    ptrdiff_t axis;                                                                                \
    double temperature;                                                                            \
    const ascend_ops_array *where;

/* Gradients: logits, target_logits. */
typedef struct ascend_ops_kl_div_with_logits_args {
    const ascend_ops_array *logits, *target_logits;
    ascend_ops_reduction reduction;
    ASCEND_OPS_LOSS_OPTIONS
} ascend_ops_kl_div_with_logits_args;

ASCEND_OPS_API ascend_ops_status ascend_ops_plan_kl_div_with_logits(
    ascend_ops_call *call, const ascend_ops_kl_div_with_logits_args *args,
    const ascend_ops_options *options);

/* Gradients: logits, target_logits. */
typedef struct ascend_ops_js_div_with_logits_args {
    const ascend_ops_array *logits, *target_logits;
    ascend_ops_reduction reduction;
    double beta;
    ASCEND_OPS_LOSS_OPTIONS
} ascend_ops_js_div_with_logits_args;

ASCEND_OPS_API ascend_ops_status ascend_ops_plan_js_div_with_logits(
    ascend_ops_call *call, const ascend_ops_js_div_with_logits_args *args,
    const ascend_ops_options *options);

typedef enum ascend_ops_tail {
    ASCEND_OPS_TAIL_BUCKET,
    ASCEND_OPS_TAIL_ZERO,
    ASCEND_OPS_TAIL_RENORMALIZE
} ascend_ops_tail;

/* Gradients: logits, target_log_probs. */
typedef struct ascend_ops_sparse_kl_div_with_logits_args {
    const ascend_ops_array *logits, *target_indices, *target_log_probs;
    ascend_ops_reduction reduction;
    ascend_ops_tail tail;
    ASCEND_OPS_LOSS_OPTIONS
} ascend_ops_sparse_kl_div_with_logits_args;

ASCEND_OPS_API ascend_ops_status ascend_ops_plan_sparse_kl_div_with_logits(
    ascend_ops_call *call, const ascend_ops_sparse_kl_div_with_logits_args *args,
    const ascend_ops_options *options);

/* Gradients: logits. */
typedef struct ascend_ops_cross_entropy_with_logits_args {
    const ascend_ops_array *logits, *labels;
    ascend_ops_reduction reduction;
    double label_smoothing;
    const ascend_ops_array *ignore_index; /* one integer, which planning reads; may be NULL */
    ASCEND_OPS_LOSS_OPTIONS
} ascend_ops_cross_entropy_with_logits_args;

ASCEND_OPS_API ascend_ops_status ascend_ops_plan_cross_entropy_with_logits(
    ascend_ops_call *call, const ascend_ops_cross_entropy_with_logits_args *args,
    const ascend_ops_options *options);

/* Gradients: logits. */
typedef struct ascend_ops_entropy_with_logits_args {
    const ascend_ops_array *logits;
    ascend_ops_reduction reduction;
    ASCEND_OPS_LOSS_OPTIONS
} ascend_ops_entropy_with_logits_args;

ASCEND_OPS_API ascend_ops_status ascend_ops_plan_entropy_with_logits(
    ascend_ops_call *call, const ascend_ops_entropy_with_logits_args *args,
    const ascend_ops_options *options);

/* The values are CANN's. */
typedef enum ascend_ops_eltwise_mode {
    ASCEND_OPS_ELTWISE_PRODUCT,
    ASCEND_OPS_ELTWISE_SUM,
    ASCEND_OPS_ELTWISE_MAX
} ascend_ops_eltwise_mode;

typedef struct ascend_ops_arrays {
    const ascend_ops_array *items;
    int count;
} ascend_ops_arrays;

/* Gradients: each input, then coeff. */
typedef struct ascend_ops_eltwise_args {
    ascend_ops_arrays inputs;
    ascend_ops_eltwise_mode mode;
    const ascend_ops_array *coeff; /* may be NULL */
    bool broadcast;
} ascend_ops_eltwise_args;

ASCEND_OPS_API ascend_ops_status ascend_ops_plan_eltwise(ascend_ops_call *call,
                                                         const ascend_ops_eltwise_args *args,
                                                         const ascend_ops_options *options);

typedef enum ascend_ops_out_of_range {
    ASCEND_OPS_LEAVE_OFF,
    ASCEND_OPS_RAISE,
    ASCEND_OPS_WRAP
} ascend_ops_out_of_range;

/* Gradients: on_value, off_value. Every array but x has one element, and may be NULL. Planning
 * reads those arrays, and reads x too if `depth` is NULL. */
typedef struct ascend_ops_one_hot_args {
    const ascend_ops_array *x, *depth, *on_value, *off_value;
    ptrdiff_t axis;
    ascend_ops_out_of_range out_of_range;
    const ascend_ops_array *ignore_index;
} ascend_ops_one_hot_args;

ASCEND_OPS_API ascend_ops_status ascend_ops_plan_one_hot(ascend_ops_call *call,
                                                         const ascend_ops_one_hot_args *args,
                                                         const ascend_ops_options *options);

/* The most threads that a call may use, the calling one included: 1 by default, and at most 1024.
 * The setting holds for the whole process, and never changes a result. */
ASCEND_OPS_API int ascend_ops_get_num_threads(void);
ASCEND_OPS_API void ascend_ops_set_num_threads(int threads);

#ifdef __cplusplus
}
#endif

#endif
