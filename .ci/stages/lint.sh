# ruff, mypy, clang-format and clang-tidy.

make lint
