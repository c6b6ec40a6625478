#include "platform/cpu.h"

bool cpu_runs_portable(void) { return true; }

#ifdef __x86_64__
#include <cpuid.h>

bool cpu_runs_avx2(void) {
    /* Clang's __builtin_cpu_supports does not know F16C before version 19. */
    unsigned eax = 0;
    unsigned ebx = 0;
    unsigned ecx = 0;
    unsigned edx = 0;
    __builtin_cpu_init(); /* in case a constructor of the program calls before the compiler's own */
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
           __get_cpuid(1, &eax, &ebx, &ecx, &edx) && (ecx & bit_F16C);
}

bool cpu_runs_avx512(void) {
#ifdef ASCEND_OPS_EMULATED_AVX512
    return cpu_runs_avx2();
#else
    return cpu_runs_avx2() && __builtin_cpu_supports("avx512f") &&
           __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") &&
           __builtin_cpu_supports("avx512vl");
#endif
}
#endif

#ifdef __aarch64__
bool cpu_runs_neon(void) { return true; }
#endif
