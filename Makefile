# `make demo` and `make test` set up all they need in .venv.
PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/pip install --quiet $(PIP_FLAGS) --constraint constraints.txt
EDITABLE := --config-settings editable_mode=strict --editable

# A strict editable install links each file, so it is made again when one is added or removed.
FILES := $(shell find src/voirdire flows tasks prompts config data -type f ! -name '*.pyc' | sort | cksum | cut -d' ' -f1)
LINKED := build/linked-$(FILES)

.PHONY: demo install test lint

demo: .venv/has-local $(LINKED)
	$(BIN)/voirdire demo

install: .venv/has-local,dask,dev $(LINKED)

test: install
	$(BIN)/pytest --numprocesses 3 --dist worksteal $(ARGS)

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

$(BIN)/pip:
	$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "voirdire needs Python 3.11 or later")'
	$(PYTHON) -m venv .venv

.venv/has-%: pyproject.toml constraints.txt | $(BIN)/pip
	@echo "Installing voirdire[$*] into .venv. The first time, this takes a few minutes."
	$(PIP) $(EDITABLE) '.[$*]'
	rm -f build/linked-* && touch $@ $(LINKED)

$(LINKED): | $(BIN)/pip
	test -e $@ || $(PIP) --no-deps $(EDITABLE) .
	rm -f build/linked-* && touch $@
