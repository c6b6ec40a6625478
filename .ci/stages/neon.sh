# Every test that is repeated for each instruction set, on the aarch64 wheel under qemu.

install_arm_wheel neon
export ASCEND_OPS_ISA=neon
# NEON has no streamed stores to test.
run_tests --durations=10 "${TESTS_OF_C[@]}" -k "neon and not past_the_caches"
