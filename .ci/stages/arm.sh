# The tests of the runtime, the binding and the commands, on the aarch64 wheel under qemu. `neon`
# has those of the kernels. The rest spend hours there on their references, in software long double.

install_arm_wheel arm
# The process whose memory and threads a test would watch is qemu's, and /proc/cpuinfo is the host's.
# qemu itself aborts when a forked child of a process with threads starts one.
run_tests -m "not uninstrumented" \
    -k "(not portable or test_every_thread_count) and not of_this_cpu and not fork" \
    tests/test_{errors,examples,free_threading,inputs,interference,out,pool,runtime,same_bits}.py \
    tests/checking/test_commands.py tests/logits/test_command.py
