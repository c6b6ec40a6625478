/* A half type has few enough values to tabulate a function. A look-up is faster than computing it,
 * and a float32 result with an error of its own would not round every input correctly. */
#pragma once

#include "engine/map.h"

/* Turns `map` into a look-up from a half type to the same. The table is filled on first use, and
 * this is false if there is no memory for it. */
bool look_up_in_table(int function, enum dtype type, struct map *map);
