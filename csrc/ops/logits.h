/* kl_div_with_logits. The layout's one reduced axis runs over the classes. Each function returns
 * false if there is no memory for scratch. */
#pragma once

#include "runtime/layout.h"

/* The operands that follow the kernels' own four. These have one element per row. */
enum { LOGITS_ROW_MASK = COLUMN_OPERANDS, LOGITS_ROW_VALUES, LOGITS_OPERANDS };

/* Writes each row's divergence to LOGITS_ROW_VALUES. */
bool op_logits_rows(struct layout *layout, enum dtype precision, double temperature);

/* Writes the sum or mean over the rows inside the mask to the one element of LOGITS_ROW_VALUES. */
bool op_logits_total(struct layout *layout, enum dtype precision, double temperature, bool mean);

/* Reads each row's upstream gradient from LOGITS_ROW_VALUES, and writes the gradients present. */
bool op_logits_backward(struct layout *layout, enum dtype precision, double temperature);
