PYTHON ?= python3
BIN := .venv/bin

export PATH := $(PATH):$(CURDIR)/.venv/tools/bin
# Without bytecode, each of the many measuring processes would compile opperf anew.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: run test test-all check tools releases lint bench

run: .venv/installed
	$(BIN)/opperf track

test:
	$(MAKE) --no-print-directory --jobs 3 tools releases lint
	$(BIN)/pytest --numprocesses 3 --dist loadgroup -m 'not lengthy'

test-all: test
	$(BIN)/pytest --numprocesses 3 --dist loadgroup -m lengthy

# Needs no MXNet.
check: lint
	$(BIN)/pytest --numprocesses 2 -m no_mxnet

tools:
	sh tests/install_tools.sh

releases: .venv/installed-dev
	$(BIN)/python -c 'from opperf_lib.builds import releases; [*map(releases.release_build, releases.RELEASES)]'

lint: .venv/installed-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

# Measures the tracker itself. Choose with: make bench WHICH="planted asv_noise"
bench: .venv/installed-dev
	$(BIN)/python -m validation $(WHICH)

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --disable-pip-version-check --editable .
	touch $@

# Compiling every module of these packages would take longer than installing them, and few are ever imported.
.venv/installed-dev: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --disable-pip-version-check --no-compile --editable '.[dev]'
	touch .venv/installed $@
