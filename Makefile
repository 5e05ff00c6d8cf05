PYTHON ?= python3
VENV ?= .venv
DATA ?= ../shared/data
BIN := $(VENV)/bin

.PHONY: install run test lint experiments bench bench-search bench-other check-install

install: $(VENV)/.core

run: $(VENV)/.core
	$(BIN)/python experiments/boltzmann_failure_rate.py

test: lint
	$(BIN)/pytest -q -n auto --maxprocesses 4

lint: $(VENV)/.test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

experiments: $(VENV)/.core
	set -e; for script in experiments/[0-9]*.py; do $(BIN)/python $$script; done

bench: $(VENV)/.bench
	$(BIN)/python benchmarks/speed.py --data $(DATA)
	$(BIN)/python benchmarks/quality.py --data $(DATA)
	$(BIN)/python benchmarks/interfaces.py
	$(BIN)/python benchmarks/footprint.py

bench-search: $(VENV)/.bench
	$(BIN)/python benchmarks/time_to_solution.py --data $(DATA)
	$(BIN)/python benchmarks/solve.py --data $(DATA)

bench-other: $(VENV)/.bench
	$(BIN)/python benchmarks/dimod_sampler.py --data $(DATA)
	$(BIN)/python benchmarks/reading.py --data $(DATA)
	OPENBLAS_NUM_THREADS=1 $(BIN)/python benchmarks/recall.py
	$(BIN)/python benchmarks/tsp.py --data $(DATA)

# Installs from a wheel, then from this repository's git URL, and runs each outside the checkout.
check-install:
	set -e; work=$$(mktemp -d); trap 'rm -rf "$$work"' EXIT; \
	$(PYTHON) -m venv "$$work/env"; cd "$$work"; \
	env/bin/pip wheel -q --no-deps "$(CURDIR)"; \
	for source in jaxspin-*.whl "git+file://$(CURDIR)"; do \
		env/bin/pip install -q "$$source"; \
		echo 4 5 6 7 8 | env/bin/jaxspin partition - | grep 'Best difference  *0'; \
		env/bin/pip uninstall -qy jaxspin; \
	done

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.core: pyproject.toml | $(BIN)/python
	$(BIN)/pip install -q -e .
	touch $@

$(VENV)/.test $(VENV)/.bench: $(VENV)/.%: pyproject.toml | $(BIN)/python
	$(BIN)/pip install -q -e '.[$*]'
	touch $@
