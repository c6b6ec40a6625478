# The pool's tests under ThreadSanitizer.

# Threads share memory only in the engine and the pool, so the kernels need no instrumenting.
build_instrumented_copy threads "portable avx2 avx512" "-O1 -g1 -fsanitize=thread"

export TSAN_OPTIONS=halt_on_error=1:die_after_fork=0
# TSan needs fixed address ranges, which address randomisation can take.
setarch --addr-no-randomize env LD_PRELOAD="$(gcc -print-file-name=libtsan.so)" \
    "$PYTHON" -m pytest --quiet --capture=sys tests/runtime/test_pool.py -m "not uninstrumented"
