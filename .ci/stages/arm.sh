# The tests that the `neon` stage leaves out, on the aarch64 wheel under qemu.

install_arm_wheel arm
# The process whose memory and threads a test would watch is qemu's, and /proc/cpuinfo is the host's.
run_tests --ignore=tests/libraries -m "not large and not uninstrumented" \
    -k "not neon and (not portable or test_same_bits) and not of_this_cpu"
