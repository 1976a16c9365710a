PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint wheel test-wheel bench tools clean

demo: .venv/.installed
	$(BIN)/python examples/demo.py

test: .venv/.installed-dev tools
	$(BIN)/python -m pytest -n auto

lint: .venv/.installed-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

wheel: .venv/.installed-dev
	rm -rf build dist
	NIRSHADE_MYPYC=1 $(BIN)/python -m build --wheel --no-isolation
	$(BIN)/python -m pip install --quiet --no-deps --target build/installed dist/*.whl

test-wheel: wheel tools
	PYTHONPATH=build/installed $(BIN)/python -m pytest -n auto --compiled

bench: wheel tools
	rm -rf build/lib.* build/bdist.*
	$(BIN)/python -m pip install --quiet --no-deps --no-build-isolation --target build/plain .
	$(BIN)/python benchmarks/run.py $(BENCH)

tools:
	@sh tools/install_references.sh

clean:
	rm -rf .venv .tools build dist

.venv/.installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable .
	touch $@

.venv/.installed-dev: .venv/.installed
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable '.[dev]'
	touch $@
