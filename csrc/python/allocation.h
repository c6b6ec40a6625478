/* Memory for fresh results. */
#pragma once

#include "python/arrays.h"

struct allocation {
    enum dtype type;
    int ndim;
    const npy_intp *shape;
    PyArrayObject *order_model; /* of the same shape; NULL for C order */
    bool zeroed;                /* only in C order */
};

/* Whether an array is so large that the C library will map new pages for it, which the kernel
 * zeroes. False if its size overflows. */
bool takes_fresh_pages(enum dtype type, int ndim, const npy_intp *shape);

/* An ordinary array that owns its data. */
PyArrayObject *allocate(const struct allocation *allocation);
