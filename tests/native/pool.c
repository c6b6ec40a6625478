/* The pool and the platform layer under it, with nothing that only one system has. */
#include "engine/pool.h"
#include "engine/dispatch.h"
#include "engine/workers.h"
#include "include/ascend_ops.h"
#include "platform/clock.h"
#include "platform/threads.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { THREADS = 4, CALLERS = 6, ROWS = 37, COLUMNS = 4099, COUNT = ROWS * COLUMNS };

static atomic_int failures;

#define CHECK(condition) (failures += !(condition) && printf("line %d failed\n", __LINE__) > 0)

/* Gives up only so that a deadlock fails instead of blocking the run. */
static bool wait_for(const atomic_int *count, int expected) {
    const int64_t deadline = clock_nanoseconds() + (int64_t)120e9;
    while (*count < expected && clock_nanoseconds() < deadline) {
        thread_yield();
    }
    return *count == expected;
}

static void meet_the_others(void *arrived, ptrdiff_t index, struct scratch *scratch) {
    (void)index, (void)scratch;
    ++*(atomic_int *)arrived;
    CHECK(wait_for(arrived, THREADS));
}

/* No task ends before all have begun, so each needs its own thread. */
static void workers_start_sleep_and_wake(void) {
    ascend_ops_set_num_threads(THREADS);
    struct scratch *scratch = scratch_acquire();
    for (int round = 0; round < 5; round++) {
        atomic_int arrived = 0;
        pool_run(scratch, &(struct job){meet_the_others, &arrived, THREADS, 1e9, 0});
        const int64_t all_asleep = clock_nanoseconds() + 100 * (int64_t)SPIN_NANOSECONDS;
        while (clock_nanoseconds() < all_asleep) {
            thread_yield();
        }
    }
    scratch_release(scratch);
}

static double inputs[COUNT + 1];

struct results {
    double ndtri[COUNT], kl[ROWS];
};

static struct results *compute(void) {
    static const ptrdiff_t shape[] = {ROWS, COLUMNS};
    const ascend_ops_array x = {inputs, ASCEND_OPS_FLOAT64, 2, shape, NULL, 0};
    const ascend_ops_array y = {inputs + 1, ASCEND_OPS_FLOAT64, 2, shape, NULL, 0};
    const ascend_ops_unary_args unary = {"ndtri", &x};
    const ascend_ops_kl_div_with_logits_args pair = {&x, &y, ASCEND_OPS_REDUCE_NONE, 1, 0.1, NULL};
    struct results *results = malloc(sizeof *results);
    const ascend_ops_array each = {results->ndtri, ASCEND_OPS_FLOAT64, 2, shape, NULL, 0};
    const ascend_ops_array rows = {results->kl, ASCEND_OPS_FLOAT64, 1, shape, NULL, 0};
    ascend_ops_call call;
    CHECK(!ascend_ops_plan_unary(&call, &unary, NULL) && !ascend_ops_forward(&call, &each));
    CHECK(!ascend_ops_plan_kl_div_with_logits(&call, &pair, NULL) &&
          !ascend_ops_forward(&call, &rows));
    return results;
}

static struct results *expected;
static atomic_int finished;

static void *call_repeatedly(void *unused) {
    for (int round = 0; round < 3; round++) {
        ascend_ops_set_num_threads(2 + 3 * round);
        struct results *results = compute();
        CHECK(memcmp(results, expected, sizeof *results) == 0);
        free(results);
    }
    finished++;
    return unused;
}

static void callers_at_once_get_the_same_bits(const char *isa) {
    CHECK(isa_select(isa));
    finished = 0;
    for (int i = 0; i < CALLERS; i++) {
        CHECK(thread_start(call_repeatedly, NULL));
    }
    CHECK(wait_for(&finished, CALLERS));
    printf("ran on %s\n", isa);
}

int main(void) {
    for (int i = 0; i <= COUNT; i++) {
        inputs[i] = ((int64_t)i * 7919 % COUNT + 0.5) / COUNT;
    }
    CHECK(isa_select("portable"));
    expected = compute();
    workers_start_sleep_and_wake();
    for (int i = 0; isa_available(i); i++) {
        callers_at_once_get_the_same_bits(isa_available(i));
    }
    printf("the pool: %d checks failed\n", failures);
    return failures > 0;
}
