/* Conversions between dtypes, at any alignment. */
#pragma once

#include "engine/dtype.h"

/* Converts contiguous, native-endian elements of any dtype to a float dtype, DTYPE_BOOL or
 * DTYPE_INT64. A float result is rounded once, and cannot be a half type if the source is an
 * integer or float8. As DTYPE_INT64, a uint64 keeps its bits, and a float out of range becomes the
 * nearest limit. */
void convert(enum dtype from_type, const char *from, enum dtype to_type, char *to, ptrdiff_t count);

void swap_bytes(char *data, ptrdiff_t size, ptrdiff_t count);

/* Converts the element `offset` bytes into an array. */
void read_element(const ascend_ops_array *array, ptrdiff_t offset, enum dtype as, void *to);

/* Sets the first element of a float array. */
void write_number(const ascend_ops_array *array, double value);

/* The nearest value of a float dtype. */
double round_number(double value, enum dtype type);
