/* The back ends of simd/ that are built for this architecture, and which of them the CPU runs. */
#pragma once

#include <stdbool.h>

/* Expands to X(name, ...) for each, best first. */
#ifdef __x86_64__
#define FOR_EACH_BACK_END(X, ...)                                                                  \
    X(avx512, __VA_ARGS__) X(avx2, __VA_ARGS__) X(portable, __VA_ARGS__)
#elif defined(__aarch64__)
#define FOR_EACH_BACK_END(X, ...) X(neon, __VA_ARGS__) X(portable, __VA_ARGS__)
#else
#define FOR_EACH_BACK_END(X, ...) X(portable, __VA_ARGS__)
#endif

#define DECLARE_CPU_CHECK(name, unused) bool cpu_runs_##name(void);
FOR_EACH_BACK_END(DECLARE_CPU_CHECK, 0)
#undef DECLARE_CPU_CHECK

/* Whether the stores of simd/streaming.h fill memory faster than plain ones. */
bool cpu_gains_by_streaming(void);
