PYTHON ?= python3
VENV ?= .venv
DATA ?= ../shared/data
BIN := $(VENV)/bin

.PHONY: install run test test-marked lint docs experiments bench bench-search bench-other gpu gpu-search launches check-install

install: $(VENV)/.core

run: $(VENV)/.core
	$(BIN)/python experiments/boltzmann_failure_rate.py

test: lint
	$(BIN)/pytest -q -n auto --maxprocesses 4

test-marked: $(VENV)/.test
	$(BIN)/pytest -q -n auto --maxprocesses 4 -m "$(MARK)"

lint: $(VENV)/.test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: $(VENV)/.docs
	$(BIN)/mkdocs build -q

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
	$(BIN)/python benchmarks/constrained.py --data $(DATA)

bench-other: $(VENV)/.bench
	$(BIN)/python benchmarks/dimod_sampler.py --data $(DATA)
	$(BIN)/python benchmarks/reading.py --data $(DATA)
	OPENBLAS_NUM_THREADS=1 $(BIN)/python benchmarks/recall.py
	$(BIN)/python benchmarks/studies.py
	$(BIN)/python benchmarks/tsp.py --data $(DATA)
	$(BIN)/python benchmarks/thermodynamics.py
	OPENBLAS_NUM_THREADS=1 $(BIN)/python benchmarks/features.py

# These three need JAX's GPU plugin. They take PYTHON if it has all they need, and else set up .venv-gpu.
READY := $(PYTHON) -c 'import filelock, hypothesis, jax_plugins, networkx, numba, optax, pandas, xdist' 2>/dev/null
WITH_CUDA = if $(READY); then python=$(PYTHON); \
	else $(MAKE) -s VENV=.venv-gpu .venv-gpu/.card; python=.venv-gpu/bin/python; fi; export PYTHONPATH="$(CURDIR)"
NEED_A_CARD = $(READY) || command -v nvidia-smi >/dev/null || { echo "there is no GPU here" >&2; exit 2; }

gpu:
	@$(NEED_A_CARD)
	@set -e; $(WITH_CUDA); \
	$$python benchmarks/gpu.py --data $(DATA) --only card; \
	XLA_PYTHON_CLIENT_PREALLOCATE=false $$python -m pytest -q -n auto --maxprocesses 8 -m gpu \
		tests/test_contract.py tests/test_devices.py; \
	$$python benchmarks/gpu.py --data $(DATA) --only speed

gpu-search:
	@$(NEED_A_CARD)
	@set -e; $(WITH_CUDA); $$python benchmarks/gpu.py --data $(DATA) --only card search

launches:
	@set -e; $(WITH_CUDA); $$python benchmarks/launches.py --data $(DATA)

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

$(VENV)/.test $(VENV)/.docs $(VENV)/.bench $(VENV)/.card: $(VENV)/.%: pyproject.toml | $(BIN)/python
	$(BIN)/pip install -q -e '.[$*]'
	touch $@
