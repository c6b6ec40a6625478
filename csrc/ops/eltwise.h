#pragma once

#include "runtime/layout.h"

/* Operands: the inputs, then the result. False if there is no memory for scratch. */
bool op_eltwise(struct layout *layout, enum dtype precision, const struct eltwise_options *options);
