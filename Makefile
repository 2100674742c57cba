PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint bench papers figures solvers

demo: .venv/.package
	$(BIN)/convexreg compare diabetes

# Two processes with one BLAS thread each are faster than one with two.
test: .venv/.dev
	OPENBLAS_NUM_THREADS=1 $(BIN)/python -m pytest -q --numprocesses 2 --dist loadgroup

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: .venv/.bench
	$(BIN)/python -m benchmarks

# The dev install includes the swarm extra, which tunes PDISVR.
papers: .venv/.dev
	$(BIN)/python -m papers.twin
	$(BIN)/python -m papers.pdisvr
	$(BIN)/python -m papers.percentage
	$(BIN)/python -m papers.robust

figures: .venv/.dev
	$(BIN)/python -m figures

solvers: .venv/.dev
	$(BIN)/python -m problems
	$(BIN)/python -m figures solvers

$(BIN)/python:
	$(PYTHON) -m venv .venv

# Each stamp records an install, so that later runs need no network.
.venv/.package: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/.dev .venv/.bench: .venv/.%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	touch $@
