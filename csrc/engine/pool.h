/* A fork-safe thread pool. The thread that submits a job works on it too. */
#pragma once

#include "engine/scratch.h"

struct job {
    pool_task *task;
    void *context;
    ptrdiff_t tasks;
    double nanoseconds; /* the estimated time of all the tasks on one thread */
    int most_threads;   /* 0 for no limit; a limit leaves threads for jobs that the tasks run */
};

/* Runs task(context, i, ...) once for each i in [0, tasks), in any order, and returns when all are
 * done or the call is stopped. A task may run a job of its own. */
void pool_run(struct scratch *scratch, const struct job *job);

/* The least work that pays for handing it to a spinning worker. */
enum { SHARE_NANOSECONDS = 3000 };

/* How many threads a job can make good use of, if it may have `allowed`. */
static inline int threads_worth_using(const struct job *job, int allowed) {
    ptrdiff_t threads = smaller(smaller(allowed, LARGEST_TEAM), job->tasks);
    threads = job->most_threads ? smaller(threads, job->most_threads) : threads;
    if (job->nanoseconds < (double)threads * SHARE_NANOSECONDS) {
        threads = (ptrdiff_t)(job->nanoseconds / SHARE_NANOSECONDS);
    }
    return (int)larger(threads, 1);
}
