/* What one_hot must know of its indices before it writes. */
#pragma once

#include "api/call.h"
#include "ops/one_hot/request.h"

/* Sets `depth` from the argument or, if that is absent, from the highest index. */
bool settle_depth(struct call *call, struct one_hot *one_hot);

/* Fails on the first index outside [0, depth) that is not ignored. */
bool check_index_range(struct call *call, const struct one_hot *one_hot);
