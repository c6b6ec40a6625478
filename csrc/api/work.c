/* What surrounds any work on a call's arrays. */
#include "api/arrays.h"

/* A call this small skips the hooks, because getting a released lock (the GIL) back could take far
 * longer than the work. */
enum { MOST_UNHOOKED_ELEMENTS = 4096 };

/* Less work than this is over before anybody could want to stop it. */
enum { MOST_UNWATCHED_ELEMENTS = 1 << 20 };

bool check_runnable(ascend_ops_call *outer) {
    struct call *call = inside(outer);
    call->status = ASCEND_OPS_OK;
    call->message = outer->message;
    if (call->outer != outer) {
        return FAIL(call, BAD_VALUE, "call must have been planned with success, and not copied");
    }
    for (int i = 0; i < call->argument_count; i++) {
        const struct argument *argument = &call->arguments[i];
        if (!argument->array->data &&
            !check_usable(call, argument->array, name_text(argument).chars)) {
            return false;
        }
    }
    return true;
}

static bool fail_as_interrupted(struct call *call) {
    return FAIL(call, INTERRUPTED, "%s was interrupted", call->description->name);
}

bool begin_work(struct call *call, ptrdiff_t elements) {
    const ascend_ops_hooks *hooks = call->options.hooks;
    call->scratch = scratch_acquire();
    if (!call->scratch) {
        return FAIL(call, NO_MEMORY, "no memory for this thread's working space");
    }
    call->is_hooked = hooks && elements > MOST_UNHOOKED_ELEMENTS;
    call->float_state = float_state_enter();
    if (call->is_hooked && hooks->begin && !hooks->begin(call->options.context)) {
        call->is_hooked = false;
        return end_work(call, fail_as_interrupted(call));
    }
    if (call->is_hooked && hooks->should_stop && elements > MOST_UNWATCHED_ELEMENTS) {
        watch_start(&call->watch, call->scratch, hooks->should_stop, call->options.context);
    }
    return true;
}

bool end_work(struct call *call, bool done) {
    if (call->scratch->watch && call->watch.stopped) {
        done = fail_as_interrupted(call);
    }
    call->scratch->watch = NULL;
    scratch_release(call->scratch);
    float_state_leave(call->float_state);
    if (call->is_hooked && call->options.hooks->end) {
        call->options.hooks->end(call->options.context);
    }
    return done;
}
