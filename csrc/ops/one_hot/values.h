/* one_hot's on_value and off_value: the dtype that they imply, and their bits in it. */
#pragma once

#include "api/call.h"

/* Sets the result's dtype, and writes each value as a native element of it. */
bool settle_one_hot_values(struct call *call, char *on, char *off);
