/* What the core asks of the operating system's threads. */
#pragma once

#include <stdbool.h>

#ifdef _WIN32
/* Windows keeps each of these in one pointer. windows.h is not included, because its names clash
 * with the core's. */
typedef void *system_lock, *system_condition, *once_state;
#define NOT_YET_RUN 0
#else
#include <pthread.h>
typedef pthread_mutex_t system_lock;
typedef pthread_cond_t system_condition;
typedef pthread_once_t once_state;
#define NOT_YET_RUN PTHREAD_ONCE_INIT
#endif

#if defined(__OPTIMIZE__) && !defined(__SANITIZE_ADDRESS__) && !defined(ASCEND_OPS_EMULATED_AVX512)
/* The usual 8 MiB would count against a limit on address space. Kernels need about 10 KiB, or over
 * 20 KiB with Clang. */
enum { THREAD_STACK_BYTES = 256 << 10 };
#else
/* These builds give every vector of an unrolled kernel its own place on the stack. */
enum { THREAD_STACK_BYTES = 8 << 20 };
#endif

/* Starts a thread that nothing waits for. False if the system refuses. */
bool thread_start(void *(*run)(void *), void *argument);

/* The CPUs on which threads started from now on may run. With a count of 0, a thread inherits its
 * creator's CPUs. Only Linux heeds this. */
void thread_set_cpus(const int *cpus, int count);

/* Lets any other thread that is ready use this CPU. */
void thread_yield(void);

/* Tells the CPU that this thread is only waiting. */
static inline void thread_pause(void) {
#ifdef __x86_64__
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
}

/* A lock, and a condition on which its holder can sleep. */
struct monitor {
    system_lock mutex;
    system_condition condition;
};

void monitor_init(struct monitor *monitor);
void monitor_lock(struct monitor *monitor);
void monitor_unlock(struct monitor *monitor);
void monitor_wait(struct monitor *monitor);
void monitor_signal(struct monitor *monitor);

/* One pointer for each thread, at first NULL, which goes to free_aligned() when the thread ends. */
void *thread_local_get(void);
bool thread_local_set(void *memory);

/* Has a forked child call `handler` before anything else. False if the system refuses. */
bool call_in_forked_children(void (*handler)(void));

void run_once(once_state *state, void (*function)(void));
