#include "engine/watch.h"

#include "engine/workers.h"
#include "platform/clock.h"

/* Python may take 5 ms to answer, if another of its threads is running. */
enum { NANOSECONDS_BETWEEN_QUESTIONS = 50000000 };

void watch_start(struct watch *watch, struct scratch *caller, bool (*should_stop)(void *),
                 void *context) {
    watch->caller = caller;
    watch->should_stop = should_stop;
    watch->context = context;
    watch->next_question = clock_nanoseconds() + NANOSECONDS_BETWEEN_QUESTIONS;
    atomic_init(&watch->stopped, false);
    caller->watch = watch;
}

bool watch_poll(const struct scratch *scratch) {
    struct watch *watch = scratch->watch;
    if (scratch == watch->caller && !watch->stopped &&
        clock_nanoseconds() >= watch->next_question) {
        /* If the host forks here, the child lacks the workers that hold parts of this call. */
        const unsigned forks = workers_fork_count();
        watch->stopped = watch->should_stop(watch->context) || forks != workers_fork_count();
        watch->next_question = clock_nanoseconds() + NANOSECONDS_BETWEEN_QUESTIONS;
    }
    return watch->stopped;
}
