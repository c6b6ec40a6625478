/* With few classes, filling and then marking would write much of the result twice. These write it
 * once. Both need a C-contiguous result, and indices that neither wrap nor are ignored. */
#pragma once

#include "ops/one_hot.h"

enum { SHALLOW_ROW_BYTES = 128, SHALLOW_CLASSES = 64, SHALLOW_STRIPE_BYTES = 256 };

/* `count` adjacent rows of at most SHALLOW_ROW_BYTES, of `size`-byte elements. */
void write_shallow_rows(const struct one_hot *one_hot, ptrdiff_t size, const char *indices,
                        ptrdiff_t count, char *to);

/* For each of at most SHALLOW_CLASSES classes, a stripe of `count` adjacent elements. */
void write_shallow_stripes(const struct one_hot *one_hot, ptrdiff_t size, const char *indices,
                           ptrdiff_t count, char *to);
