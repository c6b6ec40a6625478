#pragma once

#include <stdint.h>

/* From some fixed moment. It never runs backwards. */
int64_t clock_nanoseconds(void);
