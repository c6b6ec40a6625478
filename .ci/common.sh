# Paths and steps that several stages use.

ROOT=$PWD
WORK=$ROOT/build/ci
PYTHON=$ROOT/.venv/bin/python
WARNINGS="-Wall -Wextra -Werror"

SIMDE=$WORK/simde
# -Wno-psabi: passing 512-bit vectors without AVX-512 is the point.
EMULATE_AVX512="-mavx2 -mfma -mf16c -Wno-psabi -isystem $SIMDE/include -I$ROOT/tests/native
    -DASCEND_OPS_EMULATED_AVX512=<emulated_avx512.h>"

GCC14=$WORK/gcc14-tools
LLAMA=$WORK/llama
NEWEST_PYTHON=$WORK/newest_python/bin/python
FREE_THREADED_PYTHON=$WORK/free_python/bin/python

ARM=$WORK/arm64
# qemu's default CPU has pointer authentication, which is slow to emulate.
QEMU_ARM="qemu-aarch64 -cpu neoverse-n1 -L $ARM"

# AVX-512 if this CPU cannot run it, and otherwise nothing.
UNAVAILABLE=$(grep -q avx512vl /proc/cpuinfo || echo avx512)

# The tests of a build that need only the `test` extra and little memory. test_math_sources.py never
# calls the extension, so once, in the `test` stage, is enough.
CORE_TESTS=(--ignore=tests/libraries --ignore=tests/accuracy/test_math_sources.py -m "not large")

# Installs conda-forge's packages into the folder $1. The other arguments are micromamba's.
conda_install() {
    micromamba create --quiet --yes --channel conda-forge --prefix "$@"
}

# Prints the path of the Clang that the Windows build uses, which can compile for macOS too.
install_zig() {
    "$PYTHON" -m pip install --quiet --upgrade --target "$WORK/$1-zig" \
        "$(grep -o 'ziglang==[0-9.]*' "$ROOT/pyproject.toml" | sort -u)" >&2
    echo "$WORK/$1-zig/ziglang/zig"
}

# Builds the aarch64 wheel in a copy named $1 and installs it there, in place of the sources.
install_arm_wheel() {
    enter_copy "$1"
    # This stands in for the interpreter, so that the tests can start another.
    cat >python <<END
#!/bin/sh
export PYTHONHOME=$ARM/usr PYTHONPATH=$ARM/site:$PWD/installed
exec $QEMU_ARM -0 $PWD/python $ARM/usr/bin/python3.11 "\$@"
END
    chmod +x python
    export CC=aarch64-linux-gnu-gcc
    CFLAGS="$WARNINGS -idirafter $ARM/usr/include" ./python -c '
from setuptools import build_meta
build_meta.build_wheel("dist", {"quiet": "true"})'
    "$PYTHON" -m pip install --quiet --no-deps --target installed --platform linux_aarch64 \
        dist/ascend_ops-*-cp311-abi3-linux_aarch64.whl
    rm -r ascend_ops ascend_ops.egg-info
    PYTHON=$PWD/python
}

# Copies the working tree to build/ci/$1 and goes there, so that builds do not meet.
enter_copy() {
    rm -rf "${WORK:?}/$1"
    mkdir "$WORK/$1"
    git ls-files -z --cached --others --exclude-standard | xargs -0 cp --parents -t "$WORK/$1"
    cd "$WORK/$1"
}

# Writes ./compile, which runs the compiler $1 with the extra flags $2, and $3 too for the kernels.
# CFLAGS would come before the -O3 of setup.py, and lose to it. Back ends that the stage does not
# test, which it names in UNTESTED, get none of these flags: sanitizers compile slowly.
write_compiler() {
    cat >compile <<END
#!/bin/sh
for back_end in ${UNTESTED-}; do
    case "\$*" in *"-DBACK_END=\$back_end "*) exec $1 "\$@" -O1 -g0 -w ;; esac
done
case "\$*" in *"/kernels.c "*) kernel_flags="${3-}" ;; esac
exec $1 "\$@" $(printf '%q ' $WARNINGS ${2-}) \$kernel_flags
END
    chmod +x compile
}

# Builds the extension in a copy named $1. The other arguments are those of write_compiler.
build_copy() {
    enter_copy "$1"
    write_compiler "${@:2}"
    CC=$PWD/compile "$PYTHON" setup.py --quiet build_ext --inplace
}

run_tests() {
    "$PYTHON" -m pytest --quiet "$@"
}

# Reads the code of every back end, so it finds a crash that this machine's CPU would not show.
check_machine_code() {
    "$PYTHON" -m tests.machine_code ascend_ops/_ascend_ops.*.so
}

# Also runs the tests on every back end that this CPU has.
check_release_build() {
    check_machine_code
    run_tests "${CORE_TESTS[@]}"
}
