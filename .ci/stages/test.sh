# The whole suite on GCC 12's release build, with every optional library and no test skipped.

PATH=$PATH:$LLAMA/bin
CFLAGS=$WARNINGS make test ARGS="--quiet --durations=10 --junitxml=$WORK/test.xml"
if grep -q '<skipped' "$WORK/test.xml"; then
    echo "No test may be skipped here."
    exit 1
fi
make demo
check_machine_code
