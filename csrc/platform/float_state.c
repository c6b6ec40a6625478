/* The registers are read directly because fenv.h costs as much as a whole small call, and are
 * written only when they differ because a write stalls the pipeline. */
#include "platform/float_state.h"

#ifdef __x86_64__
#include <xmmintrin.h>

enum { MXCSR_FLAGS = 0x3f, MXCSR_DEFAULT = 0x1f80 };

float_state float_state_enter(void) {
    const unsigned saved = _mm_getcsr();
    if ((saved & ~MXCSR_FLAGS) != MXCSR_DEFAULT) {
        _mm_setcsr(MXCSR_DEFAULT);
    }
    return (float_state){.control = saved};
}

void float_state_leave(float_state saved) {
    if (_mm_getcsr() != saved.control) {
        _mm_setcsr((unsigned)saved.control);
    }
}

bool float_modes_are_default(void) { return (_mm_getcsr() & ~MXCSR_FLAGS) == MXCSR_DEFAULT; }

#elif defined(__aarch64__)

bool float_modes_are_default(void) {
    uint64_t control;
    __asm__ volatile("mrs %0, fpcr" : "=r"(control));
    return control == 0;
}

float_state float_state_enter(void) {
    float_state saved;
    /* Two statements, because Apple's assembler takes a semicolon as the start of a comment. */
    __asm__ volatile("mrs %0, fpcr" : "=r"(saved.control));
    __asm__ volatile("mrs %0, fpsr" : "=r"(saved.status));
    if (saved.control != 0) {
        __asm__ volatile("msr fpcr, xzr" ::: "memory");
    }
    return saved;
}

void float_state_leave(float_state saved) {
    if (saved.control != 0) {
        __asm__ volatile("msr fpcr, %0" ::"r"(saved.control) : "memory");
    }
    __asm__ volatile("msr fpsr, %0" ::"r"(saved.status) : "memory");
}

#else

bool float_modes_are_default(void) { return false; }

float_state float_state_enter(void) {
    float_state saved;
    fegetenv(&saved);
    fesetenv(FE_DFL_ENV);
    return saved;
}

void float_state_leave(float_state saved) { fesetenv(&saved); }

#endif
