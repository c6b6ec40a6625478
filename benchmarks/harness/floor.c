/* The memory floor: a threaded loop that reads every input byte and writes every result byte, and
 * computes next to nothing. It is a Python module because ctypes would add microseconds to a call,
 * and it shares no code with the library that it judges. */
#include <Python.h>

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdint.h>
#include <string.h>
#include <time.h>
#ifdef __x86_64__
#include <emmintrin.h>
#endif

enum { MAX_INPUTS = 32, MAX_THREADS = 256, INPUTS_AT_ONCE = 4, TILE_LINES = 256, SPIN_NS = 200000 };
enum { SPINS_BETWEEN_YIELDS = 30000 }; /* yield in case the caller needs this core */

typedef uint64_t half_line __attribute__((vector_size(32), aligned(1), may_alias));
enum { LINE = 2 * sizeof(half_line) };

static struct {
    Py_buffer inputs[MAX_INPUTS], result;
    int input_count, threads, streams;
} job;

/* Each worker has a cache line to itself. */
static struct worker {
    _Alignas(64) atomic_bool busy;
    atomic_bool asleep;
    uint64_t checksum;
} workers[MAX_THREADS];

static int started = 1; /* the caller is worker 0 */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t wake = PTHREAD_COND_INITIALIZER;

static size_t share_start(const Py_buffer *buffer, int thread) {
    return (size_t)buffer->len / LINE * (size_t)thread / (size_t)job.threads * 2;
}

/* Stores past the caches, where the CPU has a way to. `to` must be aligned to 16 bytes. */
static inline void stream(half_line *to, const half_line *value) {
#ifdef __x86_64__
    _mm_stream_si128((__m128i *)to, (__m128i){(long long)(*value)[0], (long long)(*value)[1]});
    _mm_stream_si128((__m128i *)to + 1, (__m128i){(long long)(*value)[2], (long long)(*value)[3]});
#else
    *to = *value;
#endif
}

/* Folds `count` inputs, from `first` on, into the result. `count` is a constant once inlined. */
static inline __attribute__((always_inline)) void fold(int first, int count, size_t begin,
                                                       size_t end) {
    half_line *result = job.result.buf;
    const half_line *from[INPUTS_AT_ONCE];
    for (int k = 0; k < count; k++)
        from[k] = job.inputs[first + k].buf;
    const int streams = job.streams && first + count == job.input_count;
    for (size_t i = begin; i < end; i++) {
        half_line value = from[0][i];
        if (first > 0)
            value ^= result[i];
        for (int k = 1; k < count; k++)
            value ^= from[k][i];
        if (streams)
            stream(result + i, &value);
        else
            result[i] = value;
    }
}

/* Folds a few inputs at a time into a cached tile, since prefetchers lose track of 32 at once. */
static void combine(int thread) {
    size_t stop = share_start(&job.result, thread + 1), tile = (size_t)2 * TILE_LINES;
    for (size_t begin = share_start(&job.result, thread); begin < stop; begin += tile) {
        size_t end = begin + tile < stop ? begin + tile : stop;
        int k = 0;
        for (; k + INPUTS_AT_ONCE <= job.input_count; k += INPUTS_AT_ONCE)
            fold(k, INPUTS_AT_ONCE, begin, end);
        for (; k + 2 <= job.input_count; k += 2)
            fold(k, 2, begin, end);
        if (k < job.input_count)
            fold(k, 1, begin, end);
    }
}

/* Reads one or two inputs side by side, and fills the result. */
static void read_and_fill(int thread) {
    const half_line *first = job.inputs[0].buf, *last = job.inputs[job.input_count - 1].buf;
    half_line even = {0}, odd = {0};
    size_t end = share_start(&job.inputs[0], thread + 1);
    for (size_t i = share_start(&job.inputs[0], thread); i < end; i += 2) {
        even ^= first[i] + last[i];
        odd ^= first[i + 1] + last[i + 1];
    }
    even ^= odd;
    workers[thread].checksum = even[0] ^ even[1] ^ even[2] ^ even[3]; /* keeps the loads alive */

    half_line *result = job.result.buf;
    size_t begin = share_start(&job.result, thread), stop = share_start(&job.result, thread + 1);
    if (job.streams) {
        half_line ones;
        memset(&ones, 1, sizeof ones);
        for (size_t i = begin; i < stop; i++)
            stream(result + i, &ones);
    } else {
        memset(result + begin, 1, (stop - begin) * sizeof(half_line));
    }
}

/* A thread's share is one contiguous range, so it is the first to touch those pages. */
static void move_share(int thread) {
    if (job.result.len == job.inputs[0].len)
        combine(thread);
    else
        read_and_fill(thread);
    if (job.streams)
        atomic_thread_fence(memory_order_seq_cst);
}

static int64_t now_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

static void await_job(struct worker *self) {
    for (int64_t deadline = now_ns() + SPIN_NS; now_ns() < deadline; sched_yield())
        for (int spin = 0; spin < SPINS_BETWEEN_YIELDS; spin++)
            if (self->busy)
                return;
    pthread_mutex_lock(&lock);
    self->asleep = 1;
    while (!self->busy)
        pthread_cond_wait(&wake, &lock);
    self->asleep = 0;
    pthread_mutex_unlock(&lock);
}

static void *work(void *argument) {
    struct worker *self = argument;
    for (;;) {
        await_job(self);
        move_share((int)(self - workers));
        self->busy = 0;
    }
    return NULL;
}

static void run_job(void) {
    int sleepers = 0;
    for (int thread = 1; thread < job.threads; thread++) {
        workers[thread].busy = 1;
        sleepers += workers[thread].asleep;
    }
    if (sleepers) {
        pthread_mutex_lock(&lock);
        pthread_cond_broadcast(&wake);
        pthread_mutex_unlock(&lock);
    }
    move_share(0);
    for (int thread = 1; thread < job.threads; thread++)
        while (workers[thread].busy)
            sched_yield();
}

static int start_workers(void) {
    for (pthread_t id; started < job.threads; started++)
        if (pthread_create(&id, NULL, work, &workers[started]) != 0) {
            PyErr_SetString(PyExc_OSError, "cannot start a thread");
            return -1;
        }
    return 0;
}

/* move(threads, result, inputs, streams=False), where inputs is a tuple of buffers of one length.
 * Bytes after the last whole cache line are left alone. */
static PyObject *move(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *inputs;
    job.streams = 0;
    if (!PyArg_ParseTuple(args, "iw*O!|p", &job.threads, &job.result, &PyTuple_Type, &inputs,
                          &job.streams))
        return NULL;
    Py_ssize_t count = PyTuple_GET_SIZE(inputs);
    if (job.threads < 1 || job.threads > MAX_THREADS || count < 1 || count > MAX_INPUTS)
        PyErr_Format(PyExc_ValueError, "need 1 to %d threads and 1 to %d inputs, got %d and %zd",
                     MAX_THREADS, MAX_INPUTS, job.threads, count);

    for (job.input_count = 0; job.input_count < count && !PyErr_Occurred();) {
        Py_buffer *input = &job.inputs[job.input_count];
        if (PyObject_GetBuffer(PyTuple_GET_ITEM(inputs, job.input_count), input, PyBUF_SIMPLE) < 0)
            break;
        job.input_count++;
        if (input->len != job.inputs[0].len)
            PyErr_SetString(PyExc_ValueError, "the inputs must have one length");
    }
    if (!PyErr_Occurred() && start_workers() == 0)
        run_job();

    for (int k = 0; k < job.input_count; k++)
        PyBuffer_Release(&job.inputs[k]);
    PyBuffer_Release(&job.result);
    return PyErr_Occurred() ? NULL : Py_NewRef(Py_None);
}

static PyMethodDef methods[] = {{"move", move, METH_VARARGS, NULL}, {NULL, NULL, 0, NULL}};
static PyModuleDef module = {PyModuleDef_HEAD_INIT, .m_name = "_floor", .m_methods = methods};

PyMODINIT_FUNC PyInit__floor(void) { return PyModule_Create(&module); }
