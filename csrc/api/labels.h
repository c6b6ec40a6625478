/* Labels, which name a class for each row, and the index that stands for none. */
#pragma once

#include "api/call.h"

/* Reads an `ignore_index`, which may be NULL, for comparing with the elements of `indices`. */
bool read_ignored_index(struct call *call, const ascend_ops_array *ignore_index,
                        const ascend_ops_array *indices, struct ignored_index *ignored);

static inline bool is_ignored(struct ignored_index ignored, int64_t index) {
    return ignored.given && index == ignored.bits;
}

/* For a call whose rows have been planned. Checks the shape of its labels, if it has any. */
bool plan_labels(struct call *call, const ascend_ops_array *ignore_index);

/* Fails on the first label that is no class, in a row that counts. Sets `labelled_rows`. */
bool check_labels(struct call *call);
