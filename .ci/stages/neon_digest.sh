# The aarch64 wheel builds, and under qemu its NEON kernels give the same bits as on x86-64.

install_arm_wheel neon_digest
export ASCEND_OPS_ISA=neon
run_tests tests/kernels/test_same_bits.py -k "neon and test_every_thread_count"
