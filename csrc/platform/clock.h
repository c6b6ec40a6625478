#pragma once

#include <stdint.h>

/* A monotonic clock, with an arbitrary origin. */
int64_t clock_nanoseconds(void);
