/* Shields arithmetic from the caller's floating-point modes, and the caller from its flags. */
#pragma once

#include <stdbool.h>

#include <stdint.h>

#if defined(__x86_64__) || defined(__aarch64__)
typedef struct {
    uint64_t control, status;
} float_state;
#else
#include <fenv.h>
typedef fenv_t float_state;
#endif

/* Sets rounding to nearest, gradual underflow and no traps. Returns what to restore. */
float_state float_state_enter(void);
void float_state_leave(float_state saved);

/* True only if float_state_enter would change no mode. */
bool float_modes_are_default(void);
