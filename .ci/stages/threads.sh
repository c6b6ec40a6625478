# The pool's tests under ThreadSanitizer.

# These tests run only the best back end.
UNTESTED="portable ${UNAVAILABLE:-avx2}"
build_copy threads gcc "-O1 -g1 -fsanitize=thread"

export TSAN_OPTIONS=halt_on_error=1:die_after_fork=0
# TSan needs fixed address ranges, which address randomisation can take.
setarch --addr-no-randomize env LD_PRELOAD="$(gcc -print-file-name=libtsan.so)" \
    "$PYTHON" -m pytest --quiet --capture=sys tests/test_pool.py -m "not uninstrumented"
