#include "engine/workers.h"

#include "platform/clock.h"
#include "platform/float_state.h"
#include "platform/threads.h"

#include <stdalign.h>

enum { SPINS_BETWEEN_YIELDS = 128 }; /* so that spinning gives way to any thread with real work */
enum { WORD_BITS = 64, WORDS = POOL_MAX_THREADS / WORD_BITS };

enum worker_state { WAITING, OFFERED, WORKING };

/* A cache line can take 150 ns to move between distant cores, so all that worker_offer writes to
 * hand over a duty lies in one line. */
struct worker {
    alignas(2 * CACHE_LINE) _Atomic enum worker_state state;
    atomic_bool asleep;
    int seat;
    worker_duty *duty;
    struct team *team;

    struct scratch *scratch;
    struct monitor monitor;
};

static struct worker workers[POOL_MAX_THREADS];

static struct {
    alignas(2 * CACHE_LINE) atomic_int started;
    atomic_bool starting; /* set by the one thread that may start workers */
    atomic_int callers;
    atomic_uint forks;
    _Atomic uint64_t idle[WORDS]; /* a bit for each worker that nobody has hired */
} pool;

bool spin(unsigned step) {
    const bool yields = step % SPINS_BETWEEN_YIELDS == 0;
    if (yields) {
        thread_yield();
    } else {
        thread_pause();
    }
    return yields;
}

static bool leave_offered(struct worker *worker, enum worker_state next) {
    enum worker_state expected = OFFERED;
    return atomic_compare_exchange_strong(&worker->state, &expected, next);
}

static bool spin_until_offered(struct worker *self) {
    const int64_t deadline = clock_nanoseconds() + SPIN_NANOSECONDS;
    for (unsigned step = 1; self->state != OFFERED; step++) {
        if (spin(step) && clock_nanoseconds() > deadline) {
            return false;
        }
    }
    return true;
}

/* The worker sets `asleep` and then reads `state`; worker_offer sets `state` and then reads
 * `asleep`. One of them must see the other's write, so no wake-up is lost. */
static void sleep_until_woken(struct worker *self) {
    monitor_lock(&self->monitor);
    self->asleep = true;
    while (self->asleep && self->state != OFFERED) {
        monitor_wait(&self->monitor);
    }
    self->asleep = false;
    monitor_unlock(&self->monitor);
}

/* A worker's scratch is allocated by the thread that starts it, because a worker's first malloc
 * makes glibc reserve 64 MiB of address space. Only an oversized scratch_borrow pays that. */
static void *worker_main(void *argument) {
    struct worker *self = argument;
    float_state_enter();
    for (;;) {
        if (!spin_until_offered(self)) {
            sleep_until_woken(self);
        } else if (leave_offered(self, WORKING)) {
            self->duty(self->team, self->seat, self->scratch);
            atomic_store_explicit(&self->state, WAITING, memory_order_release);
        }
    }
    return NULL;
}

void worker_offer(int number, worker_duty *duty, struct team *team, int seat) {
    struct worker *worker = &workers[number];
    worker->duty = duty;
    worker->team = team;
    worker->seat = seat;
    worker->state = OFFERED;
    if (worker->asleep) {
        monitor_lock(&worker->monitor);
        worker->asleep = false;
        monitor_unlock(&worker->monitor);
        monitor_signal(&worker->monitor);
    }
}

bool worker_withdraw(int number) {
    struct worker *worker = &workers[number];
    const enum worker_state state = worker->state;
    return state == WAITING || (state == OFFERED && leave_offered(worker, WAITING));
}

static uint64_t bit_of(int worker) { return (uint64_t)1 << worker % WORD_BITS; }

static uint64_t idle_in_word(int word, int among) {
    return pool.idle[word] & (among / WORD_BITS > word ? ~(uint64_t)0 : bit_of(among) - 1);
}

bool workers_any_idle(int among) {
    uint64_t any = 0;
    for (int word = 0; word * WORD_BITS < among; word++) {
        any |= idle_in_word(word, among);
    }
    return any != 0;
}

int workers_hire(uint16_t *hired, int wanted, int among) {
    int count = 0;
    for (int word = 0; word * WORD_BITS < among && count < wanted;) {
        const uint64_t idle = idle_in_word(word, among);
        uint64_t left = idle;
        for (int i = count; i < wanted; i++) {
            left &= left - 1;
        }
        /* Another thread may take some of these first, and then this word is tried again. */
        const uint64_t chosen = idle & ~left;
        uint64_t taken = chosen ? atomic_fetch_and(&pool.idle[word], ~chosen) & chosen : 0;
        const bool got_all = taken == chosen;
        for (; taken; taken &= taken - 1) {
            hired[count++] = (uint16_t)(word * WORD_BITS + __builtin_ctzll(taken));
        }
        word += got_all;
    }
    return count;
}

void workers_release(const uint16_t *hired, int count) {
    uint64_t bits = 0;
    for (int i = 0; i < count; i++) {
        bits |= bit_of(hired[i]);
        if (i + 1 == count || hired[i + 1] / WORD_BITS != hired[i] / WORD_BITS) {
            atomic_fetch_or(&pool.idle[hired[i] / WORD_BITS], bits);
            bits = 0;
        }
    }
}

/* Only the forking thread exists in the child. The workers' scratch is kept for the workers that
 * the child starts. */
static void forget_workers(void) {
    for (int word = 0; word < WORDS; word++) {
        pool.idle[word] = 0;
    }
    pool.started = pool.callers = 0;
    pool.starting = false;
    pool.forks++;
}

static bool survives_fork;
static void watch_for_forks(void) { survives_fork = call_in_forked_children(forget_workers); }

static bool start_worker(struct worker *worker) {
    worker->state = WAITING;
    worker->asleep = false;
    monitor_init(&worker->monitor);
    worker->scratch = worker->scratch ? worker->scratch : scratch_new();
    return worker->scratch && thread_start(worker_main, worker);
}

void workers_start(int count) {
    if (pool.started >= count || !survives_fork || atomic_exchange(&pool.starting, true)) {
        return;
    }
    for (uint16_t next = pool.started; next < count && start_worker(&workers[next]); next++) {
        pool.started++;
        workers_release(&next, 1);
    }
    pool.starting = false;
}

unsigned workers_fork_count(void) { return pool.forks; }

void workers_add_callers(int change) {
    static once_state once = NOT_YET_RUN;
    run_once(&once, watch_for_forks);
    atomic_fetch_add(&pool.callers, change);
}

int workers_callers(void) { return pool.callers; }
