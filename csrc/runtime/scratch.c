#include "runtime/scratch.h"

#include <pthread.h>
#include <stdbool.h>
#include <stdlib.h>

static pthread_key_t key;
static bool have_key;

static void create_key(void) { have_key = pthread_key_create(&key, free) == 0; }

struct scratch *thread_scratch(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, create_key);
    if (!have_key) {
        return NULL;
    }
    struct scratch *scratch = pthread_getspecific(key);
    if (!scratch) {
        scratch = aligned_alloc(_Alignof(struct scratch), sizeof *scratch);
        if (scratch && pthread_setspecific(key, scratch) != 0) {
            free(scratch);
            return NULL;
        }
    }
    return scratch;
}
