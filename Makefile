PYTHON ?= python3
BIN := .venv/bin
KERNELS := $(wildcard crftag/kernels/native/*.p[xy][dx] crftag/kernels/c/*/*.[ch])
C_SOURCES := $(filter %.c %.h,$(KERNELS))

.PHONY: develop test lint format

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/developing: pyproject.toml setup.py | $(BIN)/python
	CRFTAG_REQUIRE_COMPILER=1 $(BIN)/pip install --quiet --editable '.[dev]'
	touch $@ .venv/compiled

.venv/compiled: $(KERNELS) | .venv/developing
	CRFTAG_REQUIRE_COMPILER=1 $(BIN)/python setup.py --quiet build_ext --inplace
	touch $@

develop: .venv/developing .venv/compiled

test: develop
	$(BIN)/pytest -q -n 2

lint: develop
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/clang-format --dry-run --Werror $(C_SOURCES)
	$(BIN)/mypy
	$(BIN)/lint-imports

format: develop
	$(BIN)/ruff check --fix-only --quiet .
	$(BIN)/ruff format --quiet .
	$(BIN)/clang-format -i $(C_SOURCES)
