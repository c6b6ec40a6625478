/* The rules for shapes and dtypes that operators share. An operator's `plan` calls those it
 * needs. */
#pragma once

#include "api/arrays.h"

/* Sets the call's shape to the broadcast of its data. */
bool broadcast_data(struct call *call);

/* Sets the call's shape to that of its first data array, and returns how many of the leading data
 * arrays have that shape. */
int take_the_shared_shape(struct call *call);

/* Checks that `given` is in [-ndim, ndim), and sets `axis` to its non-negative form. */
bool check_axis(struct call *call, ptrdiff_t given, int ndim, int *axis);

/* Checks a list of axes as np.sum does, and turns it into a set. */
bool check_axes(struct call *call, ascend_ops_axes given, axis_set *axes);

/* Drops `axes` from a shape, or puts 1 in their place. */
void shape_without(const struct shape *shape, axis_set axes, bool keepdims, struct shape *reduced);

/* Checks that the mask, if there is one, broadcasts to the shape less the row axis. */
bool check_mask(struct call *call);

/* NumPy's promotion of the dtypes whose bits are set. bfloat16 promotes as float16 does, and with
 * float16 to float32; float8 promotes as float32. */
enum dtype promote(unsigned dtypes);

/* Sets the working precision and the result's dtype, by default the data's promoted one. */
enum default_dtype { AS_THE_DATA, AT_LEAST_FLOAT32 };
void settle_dtypes(struct call *call, enum default_dtype rule);

/* Writes dense strides for an array of `type` whose axes lie in memory in the model's order.
 * Returns false, and writes nothing, if C order will do. */
bool follow_order_of(const ascend_ops_array *model, enum dtype type, ptrdiff_t *strides);

/* The result has the call's shape, in the memory order of the first input that is not broadcast. */
void plan_elementwise_result(struct call *call);

/* The result has the call's shape without `axes`, or with 1 in their place. */
void plan_reduced_result(struct call *call, axis_set axes, bool keepdims);

/* Plans a sum over `axes`, divided as `reduction` says. */
void plan_sum(struct call *call, ascend_ops_reduction reduction, axis_set axes);

/* For vmap: whether calls like this one can be stacked along new first axes and run as one, with no
 * change to any bit. They must also have the same IS_SHARED arguments. */
bool joins_examples(const struct call *call);

extern const struct choices REDUCTIONS, ROW_REDUCTIONS;
