/* Reading the arguments that are not arrays. */
#pragma once

#include "bindings/python/api.h"

#include "api/operator.h"

/* A Python or NumPy integer, but no bool. */
bool is_integer(PyObject *value);

/* The Python objects that stand for a parameter's choices. */
struct choice_objects {
    PyObject *names[MOST_CHOICES]; /* interned, as strings in source code are */
    PyObject *enum_type;           /* NULL if only strings are accepted */
};

bool make_choice_objects(const struct choices *choices, struct choice_objects *objects);

bool read_choice(PyObject *value, const struct parameter *parameter,
                 const struct choice_objects *objects, int *choice);
bool read_flag(PyObject *value, const char *name, bool *flag);
bool read_axis(PyObject *value, ptrdiff_t *axis);

/* Reads None, an axis or a tuple of axes, as np.sum does. A longer tuple is cut to
 * MOST_LISTED_AXES, which is enough to include a repeated or out-of-range axis for planning to
 * report. */
enum { MOST_LISTED_AXES = MAX_AXES + 1 };
bool read_axes(PyObject *value, ptrdiff_t items[MOST_LISTED_AXES], ascend_ops_axes *axes);
