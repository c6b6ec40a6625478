#include "engine/watch.h"

#include "engine/workers.h"
#include "platform/clock.h"

/* Python's should_stop hook may wait 5 ms for the GIL if another thread is running. */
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
        /* A fork inside the hook stops the call in the child, which lacks the workers that were
         * running parts of it. */
        const unsigned forks = workers_fork_count();
        watch->stopped = watch->should_stop(watch->context) || forks != workers_fork_count();
        watch->next_question = clock_nanoseconds() + NANOSECONDS_BETWEEN_QUESTIONS;
    }
    return watch->stopped;
}
