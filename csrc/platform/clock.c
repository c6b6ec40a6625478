#define _POSIX_C_SOURCE 200809L // NOLINT(bugprone-reserved-identifier)

#include "platform/clock.h"

#ifdef _WIN32
#define WIN32_LEAN_AND_MEAN
#include <windows.h>

int64_t clock_nanoseconds(void) {
    LARGE_INTEGER now;
    LARGE_INTEGER frequency;
    QueryPerformanceCounter(&now);
    QueryPerformanceFrequency(&frequency);
    const int64_t ticks = now.QuadPart;
    const int64_t per_second = frequency.QuadPart;
    /* Whole seconds are converted separately, as ticks * 10^9 would overflow within an hour. */
    return ticks / per_second * 1000000000 + ticks % per_second * 1000000000 / per_second;
}

#else
#include <time.h>

int64_t clock_nanoseconds(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (int64_t)time.tv_sec * 1000000000 + time.tv_nsec;
}

#endif
