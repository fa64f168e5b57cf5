PYTHON_VERSION := $(shell cat .python-version)
HAS_VERSION = -c 'import sys; sys.exit(not sys.version.startswith("$(PYTHON_VERSION)."))' 2>/dev/null
CANDIDATES = python$(PYTHON_VERSION) python3 $$(uv python find $(PYTHON_VERSION) 2>/dev/null)
PYTHON ?= $(shell for name in $(CANDIDATES); do "$$name" $(HAS_VERSION) && echo "$$name" && break; done)
BIN := .venv/bin
INSTALLED := .venv/.installed

.PHONY: install venv quickstart test test-cluster test-wheel lint types speed

install: $(INSTALLED)

$(INSTALLED): pyproject.toml constraints.txt .python-version
	@$(BIN)/python $(HAS_VERSION) || $(MAKE) --no-print-directory venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@

venv:
	$(if $(shell "$(PYTHON)" $(HAS_VERSION) && echo found),,$(error weakgraph needs Python $(PYTHON_VERSION). \
	Run `uv python install $(PYTHON_VERSION)`, or install it from python.org and run make PYTHON=/path/to/python))
	$(PYTHON) -m venv --clear .venv

quickstart: install
	$(BIN)/weakgraph run quickstart

test: install
	$(BIN)/pytest --numprocesses 2 --dist loadfile

test-cluster: install
	$(BIN)/pytest -m cluster

test-wheel: install
	.ci/test-wheel $(BIN)/python

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports

# mypy cannot follow setuptools' package-dir, so it reads the packages through links.
types: install
	mkdir -p build/typing/weakgraph
	ln -sf ../../../bench ../../../methods ../../../search_spaces build/typing/weakgraph/
	$(BIN)/mypy

speed: install
	$(BIN)/python -m benchmarks.speed
