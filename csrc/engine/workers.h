/* The pool's threads: starting them, hiring idle ones, and handing them work. */
#pragma once

#include "engine/scratch.h"

enum { POOL_MAX_THREADS = 1024 };

/* How long a worker spins for more work before it sleeps. */
enum { SPIN_NANOSECONDS = 200000 };

typedef void worker_duty(struct team *team, int seat, struct scratch *scratch);

/* Starts workers until there are `count`, or the system refuses. */
void workers_start(int count);

/* Takes up to `wanted` idle workers from among the first `among`, lowest numbers first, so that a
 * worker tends to meet the same data in call after call. Returns how many. */
int workers_hire(uint16_t *hired, int wanted, int among);
void workers_release(const uint16_t *hired, int count);
bool workers_any_idle(int among);

/* Has a hired worker do `duty`, and wakes it if it sleeps. */
void worker_offer(int number, worker_duty *duty, struct team *team, int seat);

/* Cancels worker_offer unless the worker has begun, so that a worker that is slow to wake delays
 * nobody. False if the worker is still at work. */
bool worker_withdraw(int worker);

/* One step of a busy wait. True on the steps that yielded the CPU. */
bool spin(unsigned step);

/* Goes up by one in a forked child, which starts with no workers. */
unsigned workers_fork_count(void);

/* Adds `change` to the number of calls that are using the pool. */
void workers_add_callers(int change);
int workers_callers(void);
