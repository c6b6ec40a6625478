/* Every operator's description, for the bindings. */
#pragma once

#include "api/operator.h"

/* NULL if no operator has this name. */
const struct operator_description *find_operator(const char *name);
