/* Labels, which name a class for each row, and `ignore_index`, the label of a row to skip. */
#pragma once

#include "api/call.h"

/* Reads an `ignore_index`, which may be NULL, for comparing with the elements of `indices`. */
bool read_ignored_index(struct call *call, const ascend_ops_array *ignore_index,
                        const ascend_ops_array *indices, struct ignored_index *ignored);

static inline bool is_ignored(struct ignored_index ignored, int64_t index) {
    return ignored.given && index == ignored.bits;
}

/* Checks the shape of the call's labels, if it has any. `shape` and `row_axis` must be set. */
bool plan_labels(struct call *call, const ascend_ops_array *ignore_index);

/* Fails on the first label that is out of range, unless its row is masked out or ignored. Sets
 * `labelled_rows`. */
bool check_labels(struct call *call);
