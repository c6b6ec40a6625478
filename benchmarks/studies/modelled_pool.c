/* Stands in for csrc/engine/pool.c, to estimate a call's time on more threads than the host has.
 * It runs and times every task on the calling thread, and charges each, in order, to whichever
 * imagined thread is free first. scaling.py builds and uses it. */
#include "engine/pool.h"

#include "platform/clock.h"

/* Workers are started as a tree, in which each thread starts four more. A handover is the assumed
 * time for one level of spinning workers to start and to report back. */
enum { HANDOVER_NANOSECONDS = 1000, CALLED_BY_EACH = 4 };

/* How far the imagined clock has fallen behind the real one. */
ASCEND_OPS_API int64_t modelled_savings;

static int thread_limit = 1;

int ascend_ops_get_num_threads(void) { return thread_limit; }
void ascend_ops_set_num_threads(int threads) { thread_limit = threads; }

static int64_t imagined_clock(void) { return clock_nanoseconds() - modelled_savings; }

static int64_t handovers(int threads) {
    int64_t steps = 0;
    for (int reached = 1; reached < threads; reached = reached * CALLED_BY_EACH + 1) {
        steps++;
    }
    return steps * HANDOVER_NANOSECONDS;
}

void pool_run(struct scratch *scratch, const struct job *job) {
    static int siblings = 1;
    const int outer_siblings = siblings;
    const int threads = threads_worth_using(job, thread_limit / siblings);
    int64_t free_at[LARGEST_TEAM] = {0};
    int64_t end = 0;
    const int64_t start = imagined_clock();
    siblings *= threads;
    for (ptrdiff_t index = 0; index < job->tasks; index++) {
        int first_free = 0;
        for (int thread = 1; thread < threads; thread++) {
            first_free = free_at[thread] < free_at[first_free] ? thread : first_free;
        }
        const int64_t before = imagined_clock();
        job->task(job->context, index, scratch);
        free_at[first_free] += imagined_clock() - before;
        end = larger(end, free_at[first_free]);
    }
    siblings = outer_siblings;
    modelled_savings += imagined_clock() - (start + end + handovers(threads));
}
