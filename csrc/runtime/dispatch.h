/* Which instruction set's kernels run. */
#pragma once

#include "kernels/kernels.h"

/* The name of the nth best instruction set that this CPU can run, or NULL past the last. */
const char *isa_available(int n);

/* False, with nothing changed, unless `name` is available. Until then the best one is in use. */
bool isa_select(const char *name);

const char *isa_selected(void);

/* The selected kernels that work in `precision`: DTYPE_FLOAT32 or DTYPE_FLOAT64. */
const struct kernels *kernels_for(enum dtype precision);
