/* Each thread of a job owns a contiguous share of the tasks, so it meets the same data on the next
 * call and is the first to touch its own pages. One that runs out takes from the far end of the
 * others' shares. The caller withdraws the job from workers that have not started, so a sleeping
 * or descheduled worker delays nobody. A cache line can take 150 ns to move between distant cores,
 * so a worker finds its whole offer in one. */
#define _POSIX_C_SOURCE 200809L // NOLINT(bugprone-reserved-identifier)

#include "runtime/pool.h"

#include "runtime/float_state.h"
#include "runtime/scratch.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdalign.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <time.h>

enum {
    SHARE_NANOSECONDS = 3000,   /* the least work that pays for handing it to a spinning worker */
    WAKE_NANOSECONDS = 100000,  /* the least work that pays for waking a sleeping one */
    SPIN_NANOSECONDS = 200000,  /* how long a worker waits for the next job before it sleeps */
    SPINS_BETWEEN_YIELDS = 128, /* so that spinning gives way to any thread with real work */
};

enum worker_state { IDLE, OFFERED, WORKING };

struct job {
    pool_task *task;
    void *context;
    int threads;
};

/* Slot 0 is the caller's, and uses only the share. */
struct worker {
    alignas(2 * CACHE_LINE) _Atomic enum worker_state state;
    atomic_bool asleep;
    struct job job;
    ptrdiff_t begin;
    _Atomic ptrdiff_t end, unclaimed;

    pthread_mutex_t mutex;
    pthread_cond_t wake;
};

_Static_assert(offsetof(struct worker, mutex) <= CACHE_LINE, "an offer should be one cache line");

static struct worker workers[POOL_MAX_THREADS];
static atomic_int thread_limit = 1;

/* The rest belongs to whichever thread set `busy`. Aligned away from what workers read. */
static struct {
    alignas(2 * CACHE_LINE) atomic_bool busy;
    int started;
    int64_t last_job_end;
} pool = {.started = 1};

int ascend_ops_get_num_threads(void) { return thread_limit; }

void ascend_ops_set_num_threads(int threads) {
    const int at_least_one = threads < 1 ? 1 : threads;
    thread_limit = at_least_one > POOL_MAX_THREADS ? POOL_MAX_THREADS : at_least_one;
}

static int64_t now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (int64_t)time.tv_sec * 1000000000 + time.tv_nsec;
}

/* One step of a busy wait. True on the steps that yielded the CPU. */
static bool spin(unsigned step) {
    if (step % SPINS_BETWEEN_YIELDS == 0) {
        sched_yield();
        return true;
    }
#ifdef __x86_64__
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
    return false;
}

static bool claim(struct worker *owner) { return atomic_fetch_sub(&owner->unclaimed, 1) > 0; }

static void work(struct worker *self) {
    const struct job job = self->job;
    for (ptrdiff_t index = self->begin; claim(self); index++) {
        job.task(job.context, index);
    }
    for (int distance = 1; distance < job.threads; distance++) {
        struct worker *other = &workers[(self - workers + distance) % job.threads];
        while (claim(other)) {
            job.task(job.context, atomic_fetch_sub(&other->end, 1) - 1);
        }
    }
}

static bool leave_offered(struct worker *worker, enum worker_state next) {
    enum worker_state expected = OFFERED;
    return atomic_compare_exchange_strong(&worker->state, &expected, next);
}

static bool spin_until_offered(struct worker *self) {
    const int64_t deadline = now() + SPIN_NANOSECONDS;
    for (unsigned step = 1; self->state != OFFERED; step++) {
        if (spin(step) && now() > deadline) {
            return false;
        }
    }
    return true;
}

/* `asleep` is set before the state is read, and offer() does the reverse, so no offer is missed. */
static void sleep_until_woken(struct worker *self) {
    pthread_mutex_lock(&self->mutex);
    self->asleep = true;
    while (self->asleep && self->state != OFFERED) {
        pthread_cond_wait(&self->wake, &self->mutex);
    }
    self->asleep = false;
    pthread_mutex_unlock(&self->mutex);
}

static void *worker_main(void *slot) {
    struct worker *self = slot;
    float_state_enter();
    /* Without scratch it never accepts an offer, and the others do its share. */
    while (thread_scratch()) {
        if (!spin_until_offered(self)) {
            sleep_until_woken(self);
        } else if (leave_offered(self, WORKING)) {
            work(self);
            atomic_store_explicit(&self->state, IDLE, memory_order_release);
        }
    }
    return NULL;
}

static void offer(struct worker *worker, bool wake) {
    worker->state = OFFERED;
    if (wake && worker->asleep) {
        pthread_mutex_lock(&worker->mutex);
        worker->asleep = false;
        pthread_mutex_unlock(&worker->mutex);
        pthread_cond_signal(&worker->wake);
    }
}

/* Only the forking thread exists in the child, and it is not inside a job. */
static void forget_workers(void) {
    pool.started = 1;
    pool.busy = false;
}

static bool survives_fork;
static void register_fork_handler(void) {
    survives_fork = pthread_atfork(NULL, NULL, forget_workers) == 0;
}

static bool start_worker(struct worker *worker) {
    worker->state = IDLE;
    worker->asleep = false;
    pthread_mutex_init(&worker->mutex, NULL);
    pthread_cond_init(&worker->wake, NULL);

    /* Workers inherit a full signal mask, so that signals reach the program's own threads. */
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pthread_t thread;
    const bool created = pthread_create(&thread, NULL, worker_main, worker) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (created) {
        pthread_detach(thread);
    }
    return created;
}

static void run_on_workers(struct job job, ptrdiff_t tasks, double nanoseconds) {
    while (pool.started < job.threads && start_worker(&workers[pool.started])) {
        pool.started++;
    }
    job.threads = (int)smaller(job.threads, pool.started);
    /* A small job close behind another is likely one of many, which together pay for waking. */
    const bool wake =
        nanoseconds > WAKE_NANOSECONDS || now() - pool.last_job_end < SPIN_NANOSECONDS;
    for (int i = 0; i < job.threads; i++) {
        const ptrdiff_t begin = tasks * i / job.threads;
        const ptrdiff_t end = tasks * (i + 1) / job.threads;
        workers[i].job = job;
        workers[i].begin = begin;
        atomic_store_explicit(&workers[i].end, end, memory_order_relaxed);
        atomic_store_explicit(&workers[i].unclaimed, end - begin, memory_order_relaxed);
    }
    for (int i = 1; i < job.threads; i++) {
        offer(&workers[i], wake);
    }
    work(&workers[0]);
    for (int i = 1; i < job.threads; i++) {
        leave_offered(&workers[i], IDLE);
        for (unsigned step = 1; workers[i].state != IDLE; step++) {
            spin(step);
        }
    }
    pool.last_job_end = now();
}

static bool acquire_pool(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, register_fork_handler);
    return survives_fork && !pool.busy && !atomic_exchange(&pool.busy, true);
}

void pool_run(pool_task *task, void *context, ptrdiff_t tasks, double nanoseconds) {
    ptrdiff_t threads = thread_limit;
    threads = tasks < threads ? tasks : threads;
    if (nanoseconds < (double)threads * SHARE_NANOSECONDS) {
        threads = (ptrdiff_t)(nanoseconds / SHARE_NANOSECONDS);
    }
    if (threads > 1 && acquire_pool()) {
        run_on_workers((struct job){task, context, (int)threads}, tasks, nanoseconds);
        pool.busy = false;
        return;
    }
    for (ptrdiff_t index = 0; index < tasks; index++) {
        task(context, index);
    }
}
