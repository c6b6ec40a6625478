# The tests of the C code under AddressSanitizer and UBSan.

# The back ends share the kernels' source, so only this CPU's widest is tested.
other=${UNAVAILABLE:-avx2}

# GCC warns that it cannot unroll loops whose bounds UBSan checks, and has no switch for that
# warning alone. The kernels get every check in a compact form, which compiles faster; there UBSan
# traps without a message.
build_instrumented_copy sanitize "portable $other" \
    "-O1 -g1 -Wno-error -fsanitize=address,undefined -fno-sanitize-recover=all
    -DASCEND_OPS_ALWAYS_STREAM" \
    "--param=asan-instrumentation-with-call-threshold=0 -fsanitize-undefined-trap-on-error"

# libstdc++ must be loaded early for ASan to intercept the exceptions that SciPy throws.
export LD_PRELOAD="$(gcc -print-file-name=libasan.so) $(gcc -print-file-name=libstdc++.so.6)"
# The interpreter never frees some memory; tests/binding/test_leaks.py looks for our own leaks.
export ASAN_OPTIONS=detect_leaks=0:allocator_may_return_null=1:malloc_context_size=2
# The test of each floating-point state touches the same memory, so only one state is run.
chosen=(--capture=sys -m "not large and not memory and not uninstrumented"
    -k "not portable and not $other and (upward or not every_floating_point_state)")

# PYTHONMALLOC lets ASan watch Python's objects as well as the arrays. It is slow, and only the
# binding touches them.
PYTHONMALLOC=malloc run_tests "${chosen[@]}" tests/binding
run_tests "${chosen[@]}" "${TESTS_OF_C[@]/tests\/binding/--ignore=tests/binding}"
