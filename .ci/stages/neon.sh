# Every test that is repeated for each instruction set, on an arm64 Python under qemu.

arm_python() {
    PYTHONPATH=$ARM/site $QEMU_ARM "$ARM/usr/bin/python3.11" "$@"
}
export CC=aarch64-linux-gnu-gcc ASCEND_OPS_ISA=neon

enter_copy neon
CFLAGS="$WARNINGS -idirafter $ARM/usr/include" arm_python setup.py --quiet build_ext --inplace
# An emulated process cannot start another interpreter, as the runtime tests do. NEON has no
# streamed stores to test.
arm_python -m pytest --quiet "${CORE_TESTS[@]}" --ignore=tests/test_runtime.py \
    -k "neon and not past_the_caches"
