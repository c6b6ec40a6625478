# Each SIMD primitive of each back end against its scalar meaning.

# Takes the back end, the compiler with its flags, and the emulator if one is needed.
check() {
    for precision in 32 64; do
        $2 -std=c11 -O2 -ffp-contract=off $WARNINGS -Icsrc -DBACK_END="\"simd/$1.h\"" \
            -DPRECISION=$precision tests/native/vocabulary.c -o "$WORK/vocabulary" -lm
        ${3-} "$WORK/vocabulary"
    done
}

for compiler in gcc clang; do
    check portable $compiler
    check avx2 $compiler
done
check avx512 "gcc $EMULATE_AVX512"
for compiler in aarch64-linux-gnu-gcc "clang --target=aarch64-linux-gnu"; do
    check portable "$compiler" "$QEMU_ARM"
    check neon "$compiler" "$QEMU_ARM"
done
