PYTHON ?= python3
BIN := .venv/bin
# The newest Python that the dependencies have wheels for.
NEWEST := 3.15
CONDA := $(shell command -v micromamba || command -v mamba || command -v conda)

.PHONY: demo test lint wheel test-wheel test-install bench tools clean

demo: .venv/.installed
	$(BIN)/python examples/demo.py

test: .venv/.installed-dev tools
	$(BIN)/python -m pytest -n auto $(TESTS)

lint: .venv/.installed-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

wheel: .venv/.installed-dev
	rm -rf build dist
	NIRSHADE_MYPYC=1 $(BIN)/python -m build --wheel --no-isolation --skip-dependency-check
	$(BIN)/python -m pip install --quiet --no-deps --target build/installed dist/*.whl

test-wheel: wheel tools
	PYTHONPATH=build/installed $(BIN)/python -m pytest -n auto --compiled $(TESTS)

test-install: .venv/.installed-dev .venv/python$(NEWEST)/bin/python
	$(BIN)/python tools/check_installs.py $(BIN)/python .venv/python$(NEWEST)/bin/python

bench: wheel tools
	rm -rf build/lib.* build/bdist.*
	$(BIN)/python -m pip install --quiet --no-deps --no-build-isolation --target build/plain .
	$(BIN)/python benchmarks/run.py $(BENCH)

tools:
	@sh tools/install_references.sh

clean:
	rm -rf .venv .tools build dist

.venv/python$(NEWEST)/bin/python: | .venv/.installed
	$(or $(CONDA),$(error Python $(NEWEST) is installed with micromamba, mamba or conda, and none is here)) \
		create --yes --quiet --prefix "$(CURDIR)/.venv/python$(NEWEST)" --channel conda-forge python=$(NEWEST)

.venv/.installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable .
	touch $@

.venv/.installed-dev: .venv/.installed
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable '.[dev]'
	touch $@
