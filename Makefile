PYTHON ?= python3
BIN := .venv/$(if $(filter Windows_NT,$(OS)),Scripts,bin)

.PHONY: demo test lint install

demo: install
	$(BIN)/inspector demo

# The source and the kernels are compiled once beforehand, not by each test's process at the same time.
# Many tests wait on a service, so three processes share two cores. Their idle threads must sleep, not spin.
test: install
	$(BIN)/python -m compileall -q inspector drivers models
	$(BIN)/inspector bench --size 128x128 --colour > .venv/bench.txt
	OMP_WAIT_POLICY=passive OPENBLAS_THREAD_TIMEOUT=4 $(BIN)/pytest -n 3 --dist worksteal

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable ".[dev]"
	touch $@
