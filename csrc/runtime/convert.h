/* Conversion of contiguous, native-endian runs, of any alignment. */
#pragma once

#include "kernels/dtype.h"

/* Converts any dtype to a float one with a single rounding (integers only to float32 and float64),
 * or an integer or bool to DTYPE_BOOL or DTYPE_INT64, which keeps the bits of a uint64. */
void convert(enum dtype from_type, const char *from, enum dtype to_type, char *to, ptrdiff_t count);

void swap_bytes(char *data, ptrdiff_t size, ptrdiff_t count);

/* Rounds one number to a float dtype, whatever the caller's floating-point state. */
enum rounding { ROUNDED, ROUNDED_TO_ZERO, OVERFLOWED };
enum rounding round_scalar(double value, enum dtype type, char *to);
