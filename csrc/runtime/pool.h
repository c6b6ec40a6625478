/* A small fork-safe thread pool. The caller is one of its workers. */
#pragma once

#include <stddef.h>

enum { POOL_MAX_THREADS = 1024 };

typedef void pool_task(void *context, ptrdiff_t index);

/* Runs task(context, i) once for each i in [0, tasks), in any order, and returns when all are done.
 * `nanoseconds` estimates the whole on one thread and decides how many threads are worth using.
 * The caller does it all if the pool is busy, so calls may nest, or if no thread can start. */
void pool_run(pool_task *task, void *context, ptrdiff_t tasks, double nanoseconds);

/* The most threads that a call may use, the caller included. Exported for threadpoolctl. */
__attribute__((visibility("default"))) int ascend_ops_get_num_threads(void);
__attribute__((visibility("default"))) void ascend_ops_set_num_threads(int threads);
