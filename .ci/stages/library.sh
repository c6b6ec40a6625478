# The C library builds without Python. Its example runs as C and as C++, and so do its own tests.

LIBRARY=$WORK/library
CC=$RELEASE_CC make library LIBRARY_DIR="$LIBRARY"
link=(-I"$LIBRARY" -L"$LIBRARY" -Wl,-rpath,"$LIBRARY" -lascend_ops -o "$LIBRARY/program")

for compiler in "gcc -std=c11 -x c" "g++ -std=c++11 -x c++"; do
    $compiler $WARNINGS -pedantic docs/examples/distil.c "${link[@]}"
    diff <("$LIBRARY/program") <(echo "loss 1.0943, gradient -0.1789 -0.4863 0.6652")
done

gcc -std=c11 $WARNINGS tests/native/c_api.c "${link[@]}"
"$LIBRARY/program"

# The rest is not exported, so its tests take the objects.
for test in row_driver pool soft_fma; do
    gcc -std=c11 -O1 $WARNINGS -Icsrc tests/native/$test.c $(find "$LIBRARY/objects" -name '*.o') \
        -pthread -lm -o "$LIBRARY/program"
    "$LIBRARY/program"
done
