# GCC 14's release build, on free-threaded Python.

PYTHON=$FREE_THREADED_PYTHON
build_copy gcc14 "$GCC14/bin/x86_64-conda-linux-gnu-gcc -Werror"
check_release_build
