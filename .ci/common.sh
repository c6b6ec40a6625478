# Paths and steps that several stages use.

ROOT=$PWD
WORK=$ROOT/build/ci
PYTHON=$ROOT/.venv/bin/python
WARNINGS="-Wall -Wextra -Werror"

# `setup` compiles GCC 12's release objects, and later builds get them from ccache.
RELEASE_CC="ccache gcc -Werror"
export CCACHE_DIR=$WORK/ccache

# The stages share their mpmath references. See tests/support/cache.py.
export REFERENCE_CACHE=$WORK/references

# Hundreds of tests start an interpreter, which should not compile the same modules each time.
unset PYTHONDONTWRITEBYTECODE

SIMDE=$WORK/simde
# -Wno-psabi: the emulation passes 512-bit vectors without AVX-512 on purpose.
EMULATE_AVX512="-mavx2 -mfma -mf16c -Wno-psabi -isystem $SIMDE/include -I$ROOT/tests/native
    -DASCEND_OPS_EMULATED_AVX512=<emulated_avx512.h>"

GCC14=$WORK/gcc14-tools
LLAMA=$WORK/llama
NEWEST_PYTHON=$WORK/newest_python/bin/python
FREE_THREADED_PYTHON=$WORK/free_python/bin/python

ARM=$WORK/arm64
# qemu's default CPU has pointer authentication, which is slow to emulate.
QEMU_ARM="qemu-aarch64 -cpu neoverse-n1 -L $ARM"

# "avx512" if this CPU lacks AVX-512, and otherwise empty.
UNAVAILABLE=$(grep -q avx512vl /proc/cpuinfo || echo avx512)

# The tests that another compiler or a sanitizer can break, and those that another Python or NumPy
# can. tests/accuracy is in neither list: tests/kernels/test_same_bits.py checks a hash of the
# results (the "digest"), which shows that every build gives the same bits.
TESTS_OF_C=(tests/{kernels,binding,runtime,comparison/test_compare_logits.py,checking/test_ulp.py}
    --ignore=tests/runtime/test_settings.py)
TESTS_OF_PYTHON=(tests/{binding,runtime,comparison,checking,cli,docs,stored})

apt_install() {
    DEBIAN_FRONTEND=noninteractive apt-get -qq install --no-install-recommends -o Dpkg::Use-Pty=0 "$@"
}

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
    # A script that runs the arm64 Python under qemu, so that tests can start child interpreters.
    cat >python <<END
#!/bin/sh
export PYTHONHOME=$ARM/usr PYTHONPATH=$ARM/site:$PWD/installed
exec $QEMU_ARM -0 $PWD/python $ARM/usr/bin/python3.11 "\$@"
END
    chmod +x python
    export CC=aarch64-linux-gnu-gcc
    CFLAGS="-Werror -idirafter $ARM/usr/include" ./python -c '
from setuptools import build_meta
build_meta.build_wheel("dist", {"quiet": "true"})'
    "$PYTHON" -m pip install --quiet --no-deps --target installed --platform linux_aarch64 \
        dist/ascend_ops-*-cp311-abi3-linux_aarch64.whl
    rm -r ascend_ops ascend_ops.egg-info
    PYTHON=$PWD/python
}

# Copies the working tree to build/ci/$1 and goes there, so that each stage builds on its own.
enter_copy() {
    rm -rf "${WORK:?}/$1"
    mkdir "$WORK/$1"
    git ls-files -z --cached --others --exclude-standard | xargs -0 cp --parents -t "$WORK/$1"
    cd "$WORK/$1"
}

# Builds the extension in a copy named $1, with the compiler command $2.
build_copy() {
    enter_copy "$1"
    CC=$2 "$PYTHON" setup.py --quiet build_ext --inplace
}

# Builds a copy named $1 with GCC and the extra flags $3, and $4 too for the kernels. The back ends
# listed in $2 are not under test, so they keep their release objects, which take no time.
build_instrumented_copy() {
    # CFLAGS would come before the -O3 of csrc/build.mk, and lose to it.
    cat >"$WORK/$1-compiler" <<END
#!/bin/sh
for back_end in $2; do
    case "\$*" in *"-DBACK_END=\$back_end "*) exec $RELEASE_CC "\$@" ;; esac
done
case "\$*" in *"/kernels.c "*) kernel_flags="${4-}" ;; esac
exec gcc -Werror "\$@" $(printf '%q ' $3) \$kernel_flags
END
    chmod +x "$WORK/$1-compiler"
    build_copy "$1" "$WORK/$1-compiler"
}

run_tests() {
    "$PYTHON" -m pytest --quiet "$@"
}

# Reads the code of every back end, so it finds a crash that this machine's CPU would not show.
check_machine_code() {
    "$PYTHON" -m tests.native.machine_code ascend_ops/_ascend_ops.*.so
}

# Checks the machine code, and runs the tests of the C code on every back end that this CPU has.
check_release_build() {
    check_machine_code
    run_tests "${TESTS_OF_C[@]}" -m "not large and not memory"
}
