/* Sets and reads the calling thread's floating-point state, which Python cannot. */
#include <fenv.h>
#include <stdbool.h>
#include <stdint.h>

#if defined(__x86_64__)
#include <xmmintrin.h>

enum { FLUSH_BITS = 0x8040 }; /* flush-to-zero and denormals-are-zero */
static uint64_t read_control(void) { return _mm_getcsr(); }
static void write_control(uint64_t bits) { _mm_setcsr((unsigned)bits); }
#elif defined(__aarch64__)
enum { FLUSH_BITS = 1 << 24 };
static uint64_t read_control(void) {
    uint64_t bits;
    __asm__ volatile("mrs %0, fpcr" : "=r"(bits));
    return bits;
}
static void write_control(uint64_t bits) { __asm__ volatile("msr fpcr, %0" : : "r"(bits)); }
#endif

/* `rounding` counts nearest, upward, downward, toward zero. */
void set_float_state(int rounding, bool flush, bool raise_flags) {
    static const int modes[] = {FE_TONEAREST, FE_UPWARD, FE_DOWNWARD, FE_TOWARDZERO};
    fesetenv(FE_DFL_ENV);
    fesetround(modes[rounding]);
    write_control(flush ? read_control() | FLUSH_BITS : read_control() & ~(uint64_t)FLUSH_BITS);
    if (raise_flags)
        feraiseexcept(FE_ALL_EXCEPT);
}

/* The control register, the rounding mode and the exception flags, packed for comparison. */
uint64_t get_float_state(void) {
    return read_control() << 32 | (uint64_t)fegetround() | (uint64_t)fetestexcept(FE_ALL_EXCEPT);
}
