/* Reading array arguments, and their dtypes. */
#pragma once

#include "python/options.h"

/* An argument that a call holds a reference to. */
struct array {
    PyArrayObject *object; /* NULL if absent */
    const char *name;
    enum dtype type;
    bool python_scalar; /* so it takes no part in promotion */
    axis_set lacks;     /* axes of the call's shape that it has none for, as a reduced result */
    axis_set adds;      /* an axis of its own that the call's shape lacks, as one_hot's result */
};

/* Whether an adapter must convert this first: a masked array, a tensor, anything unfamiliar. */
bool is_foreign(PyObject *value);
bool is_foreign_dtype(PyObject *dtype);

/* Whether this, or an item of it if it is a list or tuple, is foreign. */
bool has_foreign_item(PyObject *value);

/* False, with no error, for a dtype that the core does not know. */
bool classify_dtype(PyArray_Descr *descr, enum dtype *type);
PyArray_Descr *new_descr(enum dtype type);

/* Each sets `array->object`, even on failure, for the caller to release. */
bool read_reals(PyObject *value, const char *name, struct array *array);
bool read_integers(PyObject *value, const char *name, struct array *array);

/* Copies all the elements, in C order. */
bool copy_as_doubles(const struct array *array, double *values);

/* NumPy's promotion of those that are present and no Python scalars, of which there must be one.
 * bfloat16 promotes as float16 does, and with float16 to float32. */
bool promote(const struct array *arrays, int count, enum dtype *type);

/* The float dtype that these inputs give: float64 if none of them is a float array. */
bool promote_to_float(const struct array *arrays, int count, enum dtype *type);
