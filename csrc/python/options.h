/* The arguments that are not arrays. */
#pragma once

#include "python/api.h"

#include "kernels/kernels.h"

/* The values are those of ascend_ops.Reduction. */
enum reduction_kind { REDUCE_NONE, REDUCE_MEAN, REDUCE_SUM, REDUCE_BATCHMEAN };

/* Bit i stands for axis i. */
typedef uint64_t axis_set;

static inline axis_set only_axis(int axis) { return (axis_set)1 << axis; }
static inline axis_set all_axes(int ndim) { return ndim == 0 ? 0 : ~(axis_set)0 >> (64 - ndim); }
static inline bool has_axis(axis_set axes, int axis) { return (axes >> axis & 1) != 0; }

/* A Python or NumPy integer, but no bool. */
bool is_integer(PyObject *value);

bool parse_reduction(PyObject *value, enum reduction_kind *reduction);
bool parse_row_reduction(PyObject *value, enum reduction_kind *reduction); /* no batchmean */
bool parse_mode(PyObject *value, enum eltwise_mode *mode);

enum { MOST_CHOICES = 4 };

/* A string in source code is the same object on every call, so it is compared only once. */
struct choices {
    const char *names[MOST_CHOICES + 1];
    PyObject *last_seen[MOST_CHOICES];
};

/* The position of a string among the names; -1, with no error, if absent. */
int find_choice(PyObject *string, struct choices *choices);

bool parse_flag(PyObject *value, const char *name, bool *flag);

/* An axis in [-ndim, ndim), counted from the start. */
bool parse_axis(PyObject *value, int ndim, int *axis);

/* None, an axis or a tuple of axes, as np.sum takes. */
bool parse_axes(PyObject *value, int ndim, axis_set *axes);
