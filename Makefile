PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: install demo test lint

install: $(VENV)/.installed

$(VENV)/.installed: pyproject.toml requirements-dev.lock
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --requirement requirements-dev.lock
	$(BIN)/pip install --quiet --no-deps --editable .
	touch $@

demo: install
	$(BIN)/python examples/made_up_papers.py demo
	$(BIN)/scalenet fit demo/edges.csv --nodes demo/nodes.csv --label topic --output demo/fit --overwrite
	$(BIN)/python examples/made_up_payments.py demo
	$(BIN)/scalenet fit demo/payments.csv --nodes demo/accounts.csv --label is_mule --output demo/mules --overwrite

test: install
	$(BIN)/pytest

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
