/* The unary functions of one number, for compiled code such as Numba's. They give the same bits as
 * the array functions, and any thread may call them. */
#pragma once

#include <stdint.h>

/* The address of a `float (float)` or a `double (double)`, as `bits` is 32 or 64; 0 if no function
 * has this name. */
uintptr_t find_scalar_function(const char *name, int bits);
