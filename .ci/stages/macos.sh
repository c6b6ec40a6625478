# The C library and its example compile and link for both kinds of Mac. Nothing is run.

apt_install llvm
zig=$(install_zig macos)
for arch in aarch64 x86_64; do
    compiler="$zig cc -target $arch-macos.11.0"
    folder=$WORK/macos/$arch
    CC=$compiler CFLAGS="$WARNINGS -Wunguarded-availability" make library LIBRARY_DIR="$folder"
    $compiler $WARNINGS docs/examples/distil.c -I"$folder" -L"$folder" -lascend_ops -o "$folder/distil"
done

# An assembler that dropped one of these would have the caller's floating-point flags overwritten.
$zig cc -target aarch64-macos -O2 -Icsrc -c csrc/platform/float_state.c -o "$WORK/macos/state.o"
llvm-objdump --disassemble "$WORK/macos/state.o" | grep -i 'mrs.*fpsr'
