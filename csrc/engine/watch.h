/* Lets a long call be stopped. The calling thread polls the should_stop hook now and then, and
 * every thread checks the answer between one piece of work and the next. */
#pragma once

#include "engine/scratch.h"

struct watch {
    const struct scratch *caller;
    bool (*should_stop)(void *context);
    void *context;
    int64_t next_question; /* when to poll next, in clock_nanoseconds() */
    atomic_bool stopped;
};

void watch_start(struct watch *watch, struct scratch *caller, bool (*should_stop)(void *),
                 void *context);

bool watch_poll(const struct scratch *scratch);

/* Whether this thread should drop the rest of its work. Once true, it stays so. */
static inline bool is_stopped(const struct scratch *scratch) {
    return scratch->watch && watch_poll(scratch);
}
