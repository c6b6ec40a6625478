#define _GNU_SOURCE // NOLINT(bugprone-reserved-identifier)

#include "platform/threads.h"

#ifndef _WIN32

#include "platform/memory.h"

#include <dlfcn.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>

enum { MOST_CPUS = 1024 };
static atomic_bool chosen_cpus[MOST_CPUS];

void thread_set_cpus(const int *cpus, int count) {
    for (int cpu = 0; cpu < MOST_CPUS; cpu++) {
        chosen_cpus[cpu] = false;
    }
    for (int i = 0; i < count; i++) {
        if (cpus[i] >= 0 && cpus[i] < MOST_CPUS) {
            chosen_cpus[cpus[i]] = true;
        }
    }
}

static void move_to_chosen_cpus(pthread_t thread) {
#ifdef __linux__
    cpu_set_t set;
    CPU_ZERO(&set);
    for (int cpu = 0; cpu < MOST_CPUS; cpu++) {
        if (chosen_cpus[cpu]) {
            CPU_SET(cpu, &set);
        }
    }
    if (CPU_COUNT(&set) > 0) {
        pthread_setaffinity_np(thread, sizeof set, &set);
    }
#else
    (void)thread;
#endif
}

/* Signals should reach the program's own threads. But a thread that faults with the fault's signal
 * blocked kills the process at once, before any handler can say why. */
static void block_all_but_faults(sigset_t *before) {
    static const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS};
    sigset_t blocked;
    sigfillset(&blocked);
    for (size_t i = 0; i < sizeof faults / sizeof *faults; i++) {
        sigdelset(&blocked, faults[i]);
    }
    pthread_sigmask(SIG_SETMASK, &blocked, before);
}

/* Our threads and the key's destructor outlive a dlclose, so the library must stay loaded. On Linux
 * a linker flag in library.mk sees to that. Apple's linker has no such flag. */
static void stay_loaded(void) {
#ifdef __APPLE__
    Dl_info own;
    if (dladdr((const void *)stay_loaded, &own)) {
        dlopen(own.dli_fname, RTLD_LAZY | RTLD_LOCAL | RTLD_NOLOAD | RTLD_NODELETE);
    }
#endif
}

bool thread_start(void *(*run)(void *), void *argument) {
    pthread_attr_t attributes;
    if (pthread_attr_init(&attributes) != 0) {
        return false;
    }
    pthread_attr_setstacksize(&attributes, THREAD_STACK_BYTES);
    sigset_t before;
    block_all_but_faults(&before); /* for the new thread to inherit */
    pthread_t thread;
    const bool started = pthread_create(&thread, &attributes, run, argument) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    pthread_attr_destroy(&attributes);
    if (started) {
        move_to_chosen_cpus(thread);
        pthread_detach(thread);
    }
    return started;
}

void thread_yield(void) { sched_yield(); }

void monitor_init(struct monitor *monitor) {
    pthread_mutex_init(&monitor->mutex, NULL);
    pthread_cond_init(&monitor->condition, NULL);
}

void monitor_lock(struct monitor *monitor) { pthread_mutex_lock(&monitor->mutex); }
void monitor_unlock(struct monitor *monitor) { pthread_mutex_unlock(&monitor->mutex); }
void monitor_signal(struct monitor *monitor) { pthread_cond_signal(&monitor->condition); }
void monitor_wait(struct monitor *monitor) {
    pthread_cond_wait(&monitor->condition, &monitor->mutex);
}

static pthread_key_t key;
static atomic_bool have_key;

static void create_key(void) {
    stay_loaded();
    have_key = pthread_key_create(&key, free_aligned) == 0;
}

void *thread_local_get(void) { return have_key ? pthread_getspecific(key) : NULL; }

bool thread_local_set(void *memory) {
    static once_state once = NOT_YET_RUN;
    run_once(&once, create_key);
    return have_key && pthread_setspecific(key, memory) == 0;
}

bool call_in_forked_children(void (*handler)(void)) {
    return pthread_atfork(NULL, NULL, handler) == 0;
}

void run_once(once_state *state, void (*function)(void)) { pthread_once(state, function); }

#endif
