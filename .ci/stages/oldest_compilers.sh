# The oldest compilers that csrc/platform/probe.h accepts give the digest on every back end.

apt_install clang-13
conda_install "$WORK/gcc10-tools" gcc_impl_linux-64=10

for compiler in "$WORK/gcc10-tools/bin/x86_64-conda-linux-gnu-gcc" clang-13; do
    cd "$ROOT"
    build_copy oldest_compilers "$compiler -Werror"
    # check_machine_code is left out: it loses track of a stack address that GCC 10 keeps in a
    # vector register. Only test_alignment.py checks alignment here.
    run_tests tests/kernels/test_{same_bits,alignment}.py tests/runtime/test_pool.py
done
