/* The unary functions of one number, for compiled code such as Numba's. They have the bits of the
 * array functions, and any thread may call them. */
#pragma once

#include <stdint.h>

/* The address of a `float (float)` or a `double (double)`, by `bits`; 0 if there is no such one. */
uintptr_t find_scalar_function(const char *name, int bits);
