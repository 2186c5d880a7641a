PYTHON ?= python3
VENV ?= .venv
BIN := $(abspath $(VENV))/bin
export PATH := $(BIN):$(PATH)

.PHONY: install demo ui test test-real lint bench docs lock

install: $(VENV)/installed

$(VENV)/installed: requirements.txt pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --disable-pip-version-check --requirement requirements.txt
	$(BIN)/pip install --quiet --disable-pip-version-check --no-deps --editable .
	touch $@

demo: install
	$(BIN)/dagster job execute -m evh_assets.definitions -j refresh
	$(BIN)/evh results

ui: install
	$(BIN)/evh ui

test: install
	$(BIN)/pytest --quiet --numprocesses auto

test-real: install
	$(BIN)/pytest -m real --durations 10

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict
	$(BIN)/lint-imports

# PEERS takes about 2 GB, so keep it outside the checkout. ONLY picks parts: make bench ONLY=peers
PEERS ?= $(HOME)/.cache/evh-assets-peers
bench: install
	$(BIN)/python -m benchmarks.run --peers $(PEERS) $(ONLY)

docs: install
	$(BIN)/evh schemas --out schemas
	$(BIN)/python -m scripts.command_reference > docs/commands.md

lock:
	uv pip compile pyproject.toml --extra onnx --extra parquet --extra scale --extra dev \
		--universal --python-version 3.11 --no-header --no-annotate --quiet -o requirements.txt
