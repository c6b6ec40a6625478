# Every target sets up what it needs in .venv. Pass options on with ARGS: make test ARGS="-k ndtri"

PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet
EXTENSION := ascend_ops/_ascend_ops.abi3.so
CORE := $(wildcard csrc/*/*.[ch] csrc/*/*/*.[ch])
C_FILES := $(CORE) $(wildcard benchmarks/*/*.[ch] docs/examples/*.c tests/*/*.[ch])

.PHONY: demo test bench accuracy digest lint format build library clean

demo: $(EXTENSION) .venv/demo.extra
	$(BIN)/python docs/examples/digits.py

test: $(EXTENSION) .venv/test.extra
	$(BIN)/python -m pytest --numprocesses=auto $(ARGS)

bench: $(EXTENSION) .venv/bench.extra
	$(BIN)/python -m benchmarks $(ARGS)

accuracy: $(EXTENSION) .venv/test.extra .venv/bench.extra
	$(BIN)/python -m tests.accuracy $(ARGS)

digest: $(EXTENSION)
	$(BIN)/python -m tests.kernels.same_bits

# mypy checks the adapters against the optional libraries' own types.
lint: .venv/lint.extra .venv/libraries.extra
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	@$(BIN)/clang-format --dry-run --Werror $(C_FILES)
	$(BIN)/clang-tidy --quiet $(filter %.c,$(CORE)) -- -std=c11 -Icsrc \
	    -isystem "$$($(BIN)/python -c 'import sysconfig; print(sysconfig.get_path("include"))')" \
	    -isystem "$$($(BIN)/python -c 'import numpy; print(numpy.get_include())')"

format: .venv/lint.extra
	$(BIN)/ruff check --select I --fix .
	$(BIN)/ruff format .
	@$(BIN)/clang-format -i $(C_FILES)

build: $(EXTENSION)

library:
	$(MAKE) --silent --jobs=$$(getconf _NPROCESSORS_ONLN) --file=csrc/library.mk

clean:
	rm -rf build dist wheelhouse *.egg-info $(EXTENSION) ascend_ops/include .hypothesis .*_cache
	find ascend_ops benchmarks docs tests -name __pycache__ -prune -exec rm -r {} +

$(EXTENSION): $(CORE) csrc/build.mk setup.py .venv/ready
	$(INSTALL) --no-build-isolation --editable .

# --only-deps is newer than the pip that comes with Python.
.venv/ready: pyproject.toml .ci/constraints.txt
	$(PYTHON) -m venv .venv
	$(INSTALL) --upgrade pip setuptools numpy
	touch $@

.venv/%.extra: .venv/ready
	$(INSTALL) --constraint .ci/constraints.txt --only-deps ".[$*]"
	touch $@
