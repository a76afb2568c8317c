PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.ready

.PHONY: book test browser lint bench

book: $(READY)
	$(BIN)/fastslow build

test: $(READY)
	$(BIN)/pytest

browser: book
	$(BIN)/pytest -o addopts= tests/browser

lint: $(READY)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy

bench: $(READY)
	$(BIN)/python benchmarks/local_speed.py
	$(BIN)/python benchmarks/endpoint_rate.py
	$(BIN)/python benchmarks/precision_agreement.py
	$(BIN)/python benchmarks/alignment_speed.py
	$(BIN)/python benchmarks/dualseq_speed.py
	$(BIN)/python benchmarks/product_speed.py

$(READY): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable ".[dev]"
	touch $@
