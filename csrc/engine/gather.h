/* Reads and writes an operand's elements at scattered places, in any dtype and byte order. */
#pragma once

#include "engine/tiling.h"

/* In place of an offset: the element is neither read nor written, and reads as 0. */
static const ptrdiff_t NOWHERE = PTRDIFF_MIN;

/* The bytes from an operand's start to each element of a block. */
void block_offsets(const struct block *block, int operand, ptrdiff_t *offsets);

void gather_elements(const struct operand *operand, const ptrdiff_t *offsets, ptrdiff_t count,
                     double *values);

void scatter_elements(const struct operand *operand, const ptrdiff_t *offsets, ptrdiff_t count,
                      const double *values);
