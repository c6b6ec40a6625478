# GCC 14's release build. It is made under Python 3.12 and tested under 3.11, as an abi3 wheel may be.

PYTHON=$GCC14/bin/python build_copy gcc14 "$GCC14/bin/x86_64-conda-linux-gnu-gcc"
check_release_build
