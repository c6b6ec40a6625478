# ruff, mypy, import-linter, clang-format, clang-tidy and actionlint.

make lint
"$WORK/actionlint/bin/actionlint" .github/workflows/*.yml
