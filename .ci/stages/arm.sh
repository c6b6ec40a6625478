# Tests the runtime, the binding and the commands on the aarch64 wheel under qemu. The `neon` stage
# tests the kernels. The other tests would take hours, as their references need long double.

install_arm_wheel arm
# The process whose memory and threads a test would watch is qemu's, and /proc/cpuinfo is the host's.
# qemu itself aborts when a forked child of a process with threads starts one.
run_tests -m "not uninstrumented and not memory" \
    -k "(not portable or test_every_thread_count) and not of_this_cpu and not fork and not past_the_caches" \
    tests/{binding,runtime,cli,docs} tests/kernels/test_same_bits.py
