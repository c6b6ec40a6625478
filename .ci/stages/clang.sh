# Clang's release build. It is made under Python 3.12 and tested under 3.11, as an abi3 wheel may be.

PYTHON=$GCC14/bin/python build_copy clang "clang -Werror"
check_release_build

# The same objects on a CPU from before AVX: they must choose the portable kernels, and run. This
# goes through C, since the environment may tie NumPy's BLAS to the real CPU.
clang -std=c11 $WARNINGS -Icsrc/include tests/native/c_api.c -pthread -lm -o c_api \
    $(find build/objects -name '*.o' -not -path '*/bindings/*')
qemu-x86_64 -cpu Nehalem ./c_api
