PYTHON ?= python3
# The build of PyTorch: cpu, or cuda, which adds gigabytes that only a GPU uses.
TORCH ?= $(shell nvidia-smi -L >/dev/null 2>&1 && echo cuda || echo cpu)
ifeq ($(filter cpu cuda,$(TORCH)),)
$(error TORCH must be cpu or cuda)
endif

BIN := .venv/bin
PIP := $(BIN)/python -m pip
# Compiling every module would take minutes, and most are never imported.
INSTALL := $(PIP) install --quiet --no-compile --constraint constraints.txt
# Two files of tests at a time, each on one thread.
PYTEST := OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadfile
# Named for what is installed, so that only a change to that installs again.
READY := .venv/.ready-$(TORCH)-$(firstword $(shell cat pyproject.toml constraints.txt | cksum))

# What the manual says that we support.
SYSTEMS := x86_64-manylinux_2_28 aarch64-manylinux_2_28 aarch64-apple-darwin

.PHONY: install book test browser lint resolve bench

install: $(READY)

book: $(READY)
	$(BIN)/fastslow build

test: $(READY)
	$(PYTEST)

browser: book
	$(PYTEST) -o addopts= tests/browser

lint: $(READY)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy

# Every package must come as a wheel, but for two of Snakemake's. One of those, immutables, needs a C compiler.
resolve: $(READY)
	for system in $(SYSTEMS); do \
		MACOSX_DEPLOYMENT_TARGET=14.0 $(BIN)/uv pip compile pyproject.toml --all-extras --constraint constraints.txt \
			--python-platform $$system --only-binary :all: --no-binary connection-pool --no-binary immutables \
			--python $(BIN)/python --quiet >/dev/null || exit 1; \
	done

bench: $(READY)
	$(BIN)/python benchmarks/local_speed.py
	$(BIN)/python benchmarks/endpoint_rate.py
	$(BIN)/python benchmarks/precision_agreement.py
	$(BIN)/python benchmarks/trial_agreement.py
	$(INSTALL) --editable ".[openvino]"
	$(BIN)/python benchmarks/thinking_speed.py
	$(BIN)/python benchmarks/alignment_speed.py
	$(BIN)/python benchmarks/dualseq_speed.py
	$(BIN)/python benchmarks/report_speed.py
	$(BIN)/python benchmarks/product_speed.py

$(READY):
	$(PYTHON) -m venv .venv
ifeq ($(TORCH),cpu)
	$(INSTALL) --no-deps --retries 1 --timeout 30 \
		--extra-index-url https://download.pytorch.org/whl/cpu torch
else
	if $(PIP) freeze | grep -q '^torch==.*+cpu'; then $(PIP) uninstall --quiet --yes torch; fi
endif
	$(INSTALL) --editable ".[dev]"
	rm -f .venv/.ready*
	touch $@
