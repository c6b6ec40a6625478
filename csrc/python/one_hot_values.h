/* one_hot's on_value and off_value: the dtype that they imply, and their bits in it. */
#pragma once

#include "python/result.h"

/* Gives the result a type unless it has one, and writes each value as a native element of it.
 * `off` must hold zeros, which an omitted off_value leaves. */
bool parse_one_hot_values(PyObject *on_value, PyObject *off_value, struct result *result, char *on,
                          char *off);
