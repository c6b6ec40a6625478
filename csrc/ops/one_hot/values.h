/* one_hot's on_value and off_value: the dtype that they imply, and their bits in that dtype. */
#pragma once

#include "api/call.h"

/* Sets the result's dtype, and writes each value as an element of that dtype, in native byte
 * order. */
bool settle_one_hot_values(struct call *call, char *on, char *off);
