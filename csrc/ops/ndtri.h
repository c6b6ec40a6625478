#pragma once

#include "runtime/layout.h"

/* Operands: p, then the result. Like every operator, this returns false, with nothing written, if
 * there is no memory for scratch. */
bool op_ndtri(struct layout *layout, enum dtype precision);
