# Every test that is repeated for each instruction set, on AVX-512 as SIMDe emulates it.

build_instrumented_copy avx512 "portable avx2" "-O1 -DASCEND_OPS_ALWAYS_STREAM $EMULATE_AVX512"
export ASCEND_OPS_ISA=avx512
run_tests "${TESTS_OF_C[@]}" -k avx512
