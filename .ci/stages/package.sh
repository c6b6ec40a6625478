# The sdist builds one abi3 wheel that auditwheel accepts. That wheel and an install from git each
# run the README's example, and the wheel gives the digest and passes the tests of its Python side,
# on the oldest Python and dependencies declared and on the newest.

OUTSIDE=$(mktemp -d)
trap 'rm -rf "$OUTSIDE"' EXIT

# Makes a clean environment named $1, from the Python $2, installs the other arguments, and runs
# the example in it.
try_install() {
    local python=$OUTSIDE/$1/bin/python
    "$2" -m venv --without-pip "$OUTSIDE/$1"
    "$PYTHON" -m pip --python "$python" install --quiet --no-compile "${@:3}"
    "$python" -I "$ROOT/.ci/readme_example.py" "$ROOT/README.md"
}

export CC=$RELEASE_CC
enter_copy package
"$PYTHON" -m build --quiet --outdir "$OUTSIDE/dist"
PATH=$ROOT/.venv/bin:$PATH auditwheel repair --wheel-dir "$OUTSIDE/wheelhouse" "$OUTSIDE"/dist/*.whl
wheel=$(ls "$OUTSIDE"/wheelhouse/ascend_ops-*-cp311-abi3-manylinux*.whl)
oldest=$("$PYTHON" -c '
import tomllib
print(*tomllib.load(open("pyproject.toml", "rb"))["project"]["dependencies"])' | sed 's/>=/==/g')

cd "$OUTSIDE"
try_install git "$PYTHON" "git+file://$ROOT"
try_install oldest "$PYTHON" "$wheel[test]" $oldest
try_install newest "$NEWEST_PYTHON" "$wheel[test]"

# The sdist's tests, with its sources out of the way of the installed package.
tar -xf dist/*.tar.gz
cd ascend_ops-*/
rm -r ascend_ops
for age in oldest newest; do
    "$OUTSIDE/$age/bin/python" --version
    "$OUTSIDE/$age/bin/python" -m pytest --quiet "${TESTS_OF_PYTHON[@]}" \
        tests/kernels/test_same_bits.py::test_workers_and_tables_first_made_in_another_state \
        -k "not portable and not past_the_caches" -m "not memory"
done
