#pragma once

#include "engine/scratch.h"
#include "ops/one_hot/request.h"

/* Writes the result in the scratch's layout. `depth` is at least 1. */
void write_one_hot(const struct one_hot *one_hot, struct scratch *scratch);
