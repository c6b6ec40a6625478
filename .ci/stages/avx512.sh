# Every test that is repeated for each instruction set, on AVX-512 as SIMDe emulates it.

build_copy avx512 gcc "-O1 -g0 -DASCEND_OPS_ALWAYS_STREAM $EMULATE_AVX512"
export ASCEND_OPS_ISA=avx512
run_tests "${CORE_TESTS[@]}" -k avx512
