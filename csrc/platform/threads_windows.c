#include "platform/threads.h"

#ifdef _WIN32

#include "platform/memory.h"

#include <process.h>
#include <stdatomic.h>
#include <stdlib.h>
#define WIN32_LEAN_AND_MEAN
#include <windows.h>

_Static_assert(sizeof(SRWLOCK) == sizeof(system_lock) &&
                   sizeof(CONDITION_VARIABLE) == sizeof(system_condition) &&
                   sizeof(INIT_ONCE) == sizeof(once_state),
               "threads.h must have room for what Windows keeps");

struct start {
    void *(*run)(void *);
    void *argument;
};

static unsigned __stdcall begin_thread(void *memory) {
    const struct start start = *(struct start *)memory;
    free(memory);
    start.run(start.argument);
    return 0;
}

bool thread_start(void *(*run)(void *), void *argument) {
    struct start *start = malloc(sizeof *start);
    if (!start) {
        return false;
    }
    *start = (struct start){run, argument};
    const uintptr_t thread = _beginthreadex(NULL, THREAD_STACK_BYTES, begin_thread, start,
                                            STACK_SIZE_PARAM_IS_A_RESERVATION, NULL);
    if (!thread) {
        free(start);
        return false;
    }
    CloseHandle((HANDLE)thread);
    return true;
}

void thread_set_cpus(const int *cpus, int count) { (void)cpus, (void)count; }

void thread_yield(void) { SwitchToThread(); }

static SRWLOCK *lock_of(struct monitor *monitor) { return (SRWLOCK *)&monitor->mutex; }

static CONDITION_VARIABLE *condition_of(struct monitor *monitor) {
    return (CONDITION_VARIABLE *)&monitor->condition;
}

void monitor_init(struct monitor *monitor) {
    InitializeSRWLock(lock_of(monitor));
    InitializeConditionVariable(condition_of(monitor));
}

void monitor_lock(struct monitor *monitor) { AcquireSRWLockExclusive(lock_of(monitor)); }
void monitor_unlock(struct monitor *monitor) { ReleaseSRWLockExclusive(lock_of(monitor)); }
void monitor_signal(struct monitor *monitor) { WakeConditionVariable(condition_of(monitor)); }
void monitor_wait(struct monitor *monitor) {
    SleepConditionVariableSRW(condition_of(monitor), lock_of(monitor), INFINITE, 0);
}

/* Fiber-local storage is the only kind that Windows cleans up after a thread. */
static _Atomic DWORD key = FLS_OUT_OF_INDEXES;

static void WINAPI free_thread_local(void *memory) { free_aligned(memory); }

/* Our threads and the key's destructor outlive a FreeLibrary, so the library must stay loaded. */
static void stay_loaded(void) {
    HMODULE own;
    GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_PIN,
                       (LPCWSTR)(void *)&key, &own);
}

static void create_key(void) {
    stay_loaded();
    key = FlsAlloc(free_thread_local);
}

void *thread_local_get(void) { return key == FLS_OUT_OF_INDEXES ? NULL : FlsGetValue(key); }

bool thread_local_set(void *memory) {
    static once_state once = NOT_YET_RUN;
    run_once(&once, create_key);
    return key != FLS_OUT_OF_INDEXES && FlsSetValue(key, memory);
}

bool call_in_forked_children(void (*handler)(void)) {
    (void)handler; /* Windows has no fork. */
    return true;
}

static BOOL CALLBACK call_function(INIT_ONCE *once, void *function, void **unused) {
    (void)once, (void)unused;
    ((void (*)(void))function)();
    return TRUE;
}

void run_once(once_state *state, void (*function)(void)) {
    InitOnceExecuteOnce((INIT_ONCE *)state, call_function, (void *)function, NULL);
}

#endif
