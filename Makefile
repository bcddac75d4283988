PYTHON ?= python3
BIN := .venv/bin
BINDINGS := $(wildcard crftag/kernels/native/*.pyx crftag/kernels/native/*.pxd)
C_SOURCES := $(wildcard crftag/kernels/c/*/*.[ch])

.PHONY: demo develop test test-extras lint format sanitize installs oldest platforms arm windows
.PHONY: bench accuracy scaling clean

demo: .venv/installed
	mkdir -p build
	$(BIN)/crftag train data/train.conll -m build/demo.crf -t ner
	echo "Maria Silva flew from Lisbon to Tokyo." \
		| $(BIN)/crftag predict -m build/demo.crf --format text --output-format slash
	$(BIN)/crftag eval -m build/demo.crf data/test.conll

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml setup.py $(BINDINGS) $(C_SOURCES) | $(BIN)/python
	$(BIN)/pip install --quiet --editable .
	touch $@

# The tests compare the C kernels with the NumPy ones, so a compiler is required here.
.venv/developing: pyproject.toml setup.py | $(BIN)/python
	CRFTAG_REQUIRE_COMPILER=1 $(BIN)/pip install --quiet --use-pep517 --editable '.[dev]'
	touch $@ .venv/compiled .venv/installed

.venv/compiled: $(BINDINGS) $(C_SOURCES) | .venv/developing
	CRFTAG_REQUIRE_COMPILER=1 $(BIN)/python setup.py --quiet build_ext --inplace
	touch $@ .venv/installed

develop: .venv/developing .venv/compiled
	@$(BIN)/python -m compileall -q crftag

test: develop
	$(BIN)/pytest -q -n 2

# PyTorch is pinned, so that a CPU build of that release is used where pip can find one.
# Naming the installed crftag adds its extras without building it again.
.venv/extras: pyproject.toml | .venv/developing
	$(BIN)/pip install --quiet torch==2.13.0 'crftag[encoder,vectors]'
	touch $@

# These download a small encoder.
test-extras: develop .venv/extras
	$(BIN)/pytest -q tests/extras

lint: develop
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/clang-format --dry-run --Werror $(C_SOURCES)
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

format: develop
	$(BIN)/ruff check --fix-only --quiet .
	$(BIN)/ruff format --quiet .
	$(BIN)/clang-format -i $(C_SOURCES)

sanitize installs arm windows: develop
sanitize installs arm windows oldest:
	bash .ci/$@

# These need micromamba, and Debian's packages wine, wine64, gcc-mingw-w64-x86-64-win32, qemu-user,
# gcc-aarch64-linux-gnu and libc6-dev-arm64-cross.
platforms: windows arm

# The benchmarks download their corpora, unless CRFTAG_CORPORA names a folder that has them.
bench: develop .venv/extras
	$(BIN)/python benchmarks/speed.py
	$(BIN)/python benchmarks/latency.py
	$(BIN)/python benchmarks/scoring.py
	$(BIN)/python benchmarks/confidence.py
	$(BIN)/python benchmarks/sklearn_fit.py
	$(BIN)/python benchmarks/treebank.py
	$(BIN)/python benchmarks/size.py
	$(BIN)/python benchmarks/vectors.py
	$(BIN)/python benchmarks/encoder.py

accuracy: .venv/extras
accuracy scaling: develop
	$(BIN)/python benchmarks/$@.py

clean:
	rm -rf .venv build dist crftag.egg-info crftag/kernels/native/*.so
