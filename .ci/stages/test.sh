# The whole suite on GCC 12's release build, with every optional library and no test skipped.

PATH=$PATH:$LLAMA/bin
export CC=$RELEASE_CC
# Another stage has the second core.
make test ARGS="--numprocesses=0 --quiet --durations=10 --junitxml=$WORK/test.xml"
if grep -q '<skipped' "$WORK/test.xml"; then
    echo "No test may be skipped here."
    exit 1
fi
make demo
"$PYTHON" -m benchmarks --list >/dev/null
check_machine_code
