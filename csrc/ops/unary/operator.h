#pragma once

#include "api/operator.h"

/* NULL if no unary function has this name. */
const struct operator_description *find_unary_function(const char *name);
