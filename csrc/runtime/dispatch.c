#include "runtime/dispatch.h"

#include <stdatomic.h>
#include <string.h>

struct isa {
    const char *name;
    bool (*runs_here)(void);
    const struct kernels *float32, *float64;
};

static bool always(void) { return true; }

extern const struct kernels portable_f32_kernels, portable_f64_kernels;

#ifdef __x86_64__
#include <cpuid.h>

extern const struct kernels avx2_f32_kernels, avx2_f64_kernels;
extern const struct kernels avx512_f32_kernels, avx512_f64_kernels;

static bool has_avx2(void) {
    /* Clang's __builtin_cpu_supports does not know F16C before version 19. */
    unsigned eax = 0;
    unsigned ebx = 0;
    unsigned ecx = 0;
    unsigned edx = 0;
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
           __get_cpuid(1, &eax, &ebx, &ecx, &edx) && (ecx & bit_F16C);
}

static bool has_avx512(void) {
#ifdef ASCEND_OPS_EMULATED_AVX512
    return has_avx2();
#else
    return has_avx2() && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
           __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl");
#endif
}
#endif

#ifdef __aarch64__
extern const struct kernels neon_f32_kernels, neon_f64_kernels;
#endif

/* Best first. */
static const struct isa ISAS[] = {
#ifdef __x86_64__
    {"avx512", has_avx512, &avx512_f32_kernels, &avx512_f64_kernels},
    {"avx2", has_avx2, &avx2_f32_kernels, &avx2_f64_kernels},
#endif
#ifdef __aarch64__
    {"neon", always, &neon_f32_kernels, &neon_f64_kernels},
#endif
    {"portable", always, &portable_f32_kernels, &portable_f64_kernels},
};

static const struct isa *_Atomic selected;

static const struct isa *nth_available(int n) {
    for (size_t i = 0; i < sizeof ISAS / sizeof *ISAS; i++) {
        if (ISAS[i].runs_here() && n-- == 0) {
            return &ISAS[i];
        }
    }
    return NULL;
}

static const struct isa *current(void) {
    if (!selected) {
        selected = nth_available(0);
    }
    return selected;
}

const char *isa_available(int n) {
    const struct isa *isa = nth_available(n);
    return isa ? isa->name : NULL;
}

bool isa_select(const char *name) {
    for (size_t i = 0; i < sizeof ISAS / sizeof *ISAS; i++) {
        if (strcmp(ISAS[i].name, name) == 0 && ISAS[i].runs_here()) {
            selected = &ISAS[i];
            return true;
        }
    }
    return false;
}

const char *isa_selected(void) { return current()->name; }

const struct kernels *kernels_for(enum dtype precision) {
    return precision == DTYPE_FLOAT64 ? current()->float64 : current()->float32;
}
