/* The state of one job on the pool, which lies in the scratch of the thread that leads it. Only
 * pool.c looks inside. */
#pragma once

#include "simd/compiler.h"

#include <stdatomic.h>
#include <stdbool.h>

enum { MOST_NESTED_JOBS = 2, LARGEST_TEAM = 256 };

struct scratch;
struct watch;

/* `scratch` is that of the thread that runs the task. */
typedef void pool_task(void *context, ptrdiff_t index, struct scratch *scratch);

/* Consecutive tasks. The share's owner takes them from the front, and other threads from the
 * back. */
struct share {
    ptrdiff_t front;
    _Atomic ptrdiff_t back, unclaimed;
    char apart[2L * CACHE_LINE - 3 * sizeof(ptrdiff_t)]; /* CPUs fetch cache lines in pairs */
};

struct team {
    struct share shares[LARGEST_TEAM];
    pool_task *task;
    void *context;
    struct watch *watch;
    int share_count;
    int size;           /* threads, numbered by seat; the leader has seat 0 */
    int depth;          /* how many jobs this one runs inside */
    int siblings;       /* how many jobs like this one share the call's threads */
    unsigned forks;     /* the process's count of forks when the job began */
    bool workers_awake; /* a guess that the workers are still spinning */
    atomic_bool regrouping;
    uint16_t workers[LARGEST_TEAM]; /* by seat */
};
