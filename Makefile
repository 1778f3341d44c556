PYTHON ?= python3
BIN := .venv/bin

.PHONY: install demo lint test test-unit test-e2e

install: .venv/.installed

.venv/.installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@

demo: install
	$(BIN)/rollkeeper demo

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

test: lint test-unit test-e2e

test-unit: install
	$(BIN)/pytest -q -n 2 tests/unit

test-e2e: install
	$(BIN)/pytest -q -n 4 tests/e2e
