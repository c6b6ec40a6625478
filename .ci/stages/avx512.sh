# Every test that is repeated for each instruction set, on AVX-512 as SIMDe emulates it.

build_copy avx512 gcc "$EMULATE_AVX512"
export ASCEND_OPS_ISA=avx512
run_tests "${CORE_TESTS[@]}" -k avx512
