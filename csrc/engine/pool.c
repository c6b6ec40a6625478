/* A job's tasks are cut into one share for each thread that the job could use, so a thread meets
 * the same data on the next call and is the first to touch its own pages. The thread that submits
 * the job leads a team of idle workers. Calls that run at the same time divide the workers evenly:
 * when a team's fair size changes, the team regroups, which means that it releases its workers and
 * hires again. */
#include "engine/pool.h"

#include "engine/watch.h"
#include "engine/workers.h"
#include "platform/clock.h"

enum {
    /* Waking a sleeping worker takes some 50 us, so each must get at least that much work. */
    WAKE_NANOSECONDS = 50000,
    /* Each member of a team wakes this many more, so that no thread has to wake all the others. */
    CALLED_BY_EACH = 4,
    /* A worker that has finished its own shares steals from this many others. Only the leader tries
     * every share. */
    MOST_VICTIMS = 4,
};

static atomic_int thread_limit = 1;
static _Atomic int64_t last_job_end;

int ascend_ops_get_num_threads(void) { return thread_limit; }

void ascend_ops_set_num_threads(int threads) {
    thread_limit = (int)smaller(larger(threads, 1), POOL_MAX_THREADS);
}

static int fair_size(const struct team *team) {
    const ptrdiff_t fair = thread_limit / (larger(workers_callers(), 1) * team->siblings);
    return (int)smaller(larger(fair, 1), team->share_count);
}

static bool should_regroup(const struct team *team) {
    const int fair = fair_size(team);
    return team->size > fair || (team->size < fair && workers_any_idle(thread_limit - 1));
}

/* Reads before it decrements, so that threads do not fight over an empty share's cache line. */
static bool claim(struct share *share) {
    return atomic_load_explicit(&share->unclaimed, memory_order_relaxed) > 0 &&
           atomic_fetch_sub(&share->unclaimed, 1) > 0;
}

/* Works until the share is empty. False if the team regroups or the call is stopped first. */
static bool empty_share(struct team *team, int seat, int number, bool owned,
                        struct scratch *scratch) {
    struct share *share = &team->shares[number];
    while (claim(share)) {
        team->task(team->context, owned ? share->front++ : atomic_fetch_sub(&share->back, 1) - 1,
                   scratch);
        if (seat == 0 && should_regroup(team)) {
            team->regrouping = true;
        }
        if (team->regrouping || is_stopped(scratch)) {
            return false;
        }
    }
    return true;
}

static void do_tasks(struct team *team, int seat, struct scratch *scratch) {
    const int shares = team->share_count;
    const int first = shares * seat / team->size;
    const int owned = shares * (seat + 1) / team->size - first;
    const int visited = seat == 0 ? shares : (int)smaller(owned + MOST_VICTIMS, shares);
    for (int i = 0; i < visited; i++) {
        if (!empty_share(team, seat, (first + i) % shares, i < owned, scratch)) {
            return;
        }
    }
}

/* True in a child that a signal handler forked in the middle of the job. */
static bool has_lost_workers(const struct team *team) {
    return team->forks != workers_fork_count();
}

static void take_part(struct team *team, int seat, struct scratch *scratch) {
    const int first = seat * CALLED_BY_EACH + 1;
    const int end = (int)smaller(first + CALLED_BY_EACH, team->size);
    for (int called = first; called < end; called++) {
        worker_offer(team->workers[called], take_part, team, called);
    }
    const struct team *outer = scratch->team;
    scratch->team = team;
    scratch->watch = team->watch;
    do_tasks(team, seat, scratch);
    scratch->team = outer;
    for (int called = first; called < end; called++) {
        for (unsigned step = 1; !has_lost_workers(team) && !worker_withdraw(team->workers[called]);
             step++) {
            if (spin(step)) {
                is_stopped(scratch); /* keeps polling the should_stop hook during the wait */
            }
        }
    }
}

static void lead(struct team *team, struct scratch *scratch) {
    do {
        atomic_store_explicit(&team->regrouping, false, memory_order_relaxed);
        team->size = 1 + workers_hire(team->workers + 1, fair_size(team) - 1, thread_limit - 1);
        take_part(team, 0, scratch);
        if (has_lost_workers(team)) {
            return;
        }
        workers_release(team->workers + 1, team->size - 1);
    } while (team->regrouping && !is_stopped(scratch));
}

static void run_as_team(struct scratch *scratch, const struct job *job, int siblings, int threads) {
    const struct team *outer = scratch->team;
    const int depth = outer ? outer->depth + 1 : 0;
    struct team *team = &scratch->teams[depth];
    if (!outer) {
        workers_add_callers(1);
    }
    /* A job close behind another is likely one of many, which together repay waking the workers. */
    team->workers_awake =
        outer ? outer->workers_awake : clock_nanoseconds() - last_job_end < SPIN_NANOSECONDS;
    const double worth_waking = job->nanoseconds / WAKE_NANOSECONDS;
    team->share_count = team->workers_awake || worth_waking >= threads
                            ? threads
                            : (int)larger((ptrdiff_t)worth_waking, 1);
    /* A few workers are started even if this job is too short to use them, so that they are ready
     * for the next job. */
    const ptrdiff_t needed = larger(team->share_count, smaller(threads, CALLED_BY_EACH + 1));
    workers_start((int)smaller(needed * siblings, thread_limit) - 1);

    team->task = job->task;
    team->context = job->context;
    team->watch = scratch->watch;
    team->depth = depth;
    team->siblings = siblings;
    team->forks = workers_fork_count();
    for (int i = 0; i < team->share_count; i++) {
        struct share *share = &team->shares[i];
        const ptrdiff_t back = share_start(job->tasks, team->share_count, i + 1);
        share->front = share_start(job->tasks, team->share_count, i);
        atomic_store_explicit(&share->back, back, memory_order_relaxed);
        atomic_store_explicit(&share->unclaimed, back - share->front, memory_order_relaxed);
    }
    lead(team, scratch);
    if (!outer && !has_lost_workers(team)) {
        atomic_store_explicit(&last_job_end, clock_nanoseconds(), memory_order_relaxed);
        workers_add_callers(-1);
    }
}

void pool_run(struct scratch *scratch, const struct job *job) {
    const struct team *outer = scratch->team;
    if (job->tasks > 1 && (!outer || outer->depth + 1 < MOST_NESTED_JOBS)) {
        const int siblings = outer ? outer->size : 1;
        const int threads = threads_worth_using(job, thread_limit / siblings);
        if (threads > 1) {
            run_as_team(scratch, job, siblings, threads);
            return;
        }
    }
    for (ptrdiff_t index = 0; index < job->tasks && !is_stopped(scratch); index++) {
        job->task(job->context, index, scratch);
    }
}
