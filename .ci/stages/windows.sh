# Windows's own Python builds the wheel under Wine, and the wheel and the tests in C pass there.

apt_install wine wine64
zig="$(install_zig windows) cc -target x86_64-windows-gnu"
home=$WORK/windows_python
rm -rf "$home"
conda_install "$home" --platform win-64 --no-pyc python=3.11
rm -r "$home/lib" # laid out for Linux, and Wine would mistake it for Lib
"$PYTHON" -m pip install --quiet --target "$home/Lib/site-packages" --no-warn-conflicts \
    --python-version 3.11 --platform win_amd64 --only-binary :all: --only-deps ".[test]"
"$PYTHON" -m pip install --quiet --target "$home/Lib/site-packages" pip setuptools colorama

# The prefix (Wine's folder) links to the whole file system. In the checkout, setuptools would
# search all of that.
WINEPREFIX=$(mktemp -d)
trap 'wineserver --kill || true; rm -rf "$WINEPREFIX"' EXIT
# Microsoft's C library comes with Python. Wine's lacks functions that NumPy calls.
export WINEPREFIX WINEDEBUG=-all WINEDLLOVERRIDES="ucrtbase=n,b;winedbg.exe=d"
# Zig's Windows build does not run under Wine.
export CC="Z:$home/python.exe Z:$ROOT/.ci/host_compiler.py $zig"

# Under Wine, Python cannot start with a file as its output.
windows_python() {
    wine "$home/python.exe" "$@" </dev/null 2>&1 | cat
}
build_wheel() {
    windows_python -m pip wheel --quiet --no-build-isolation --no-deps --no-index .
}

enter_copy windows
(CC=cl build_wheel || true) | grep "error: cl cannot build ascend_ops; unset CC"
CFLAGS=$WARNINGS build_wheel

for test in c_api row_driver pool; do
    $zig -std=c11 -O1 $WARNINGS -Icsrc -Icsrc/include tests/native/$test.c -o $test.exe \
        $(find build/objects -name '*.o' -not -path '*/bindings/*')
    wine $test.exe
done

windows_python -m pip install --quiet --no-deps --no-index ascend_ops-*-cp311-abi3-win_amd64.whl
rm -r ascend_ops ascend_ops.egg-info
windows_python -m pytest --quiet --ignore=tests/{libraries,native} -m "not large" \
    -k "not portable or test_same_bits"
