PYTHON ?= python3
BIN := .venv/bin

.PHONY: install demo lint test test-unit test-e2e test-oldest test-real-node bench image manifest

install: .venv/.installed

.venv/.installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@

demo: install
	$(BIN)/rollkeeper demo $(ARGS)

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/python -m hack.check_api

test: lint test-unit test-e2e test-oldest test-real-node

test-unit: install
	$(BIN)/pytest -q -n 2 tests/unit

test-e2e: install
	$(BIN)/pytest -q -n 4 tests/e2e

test-oldest: install
	E2E_KUBERNETES=1.29 $(BIN)/pytest -q -n 4 -m oldest tests/e2e

# By itself, inside the node's namespaces. Other pytest runs do not collect that folder.
test-real-node: install
	$(BIN)/python -m tests.e2e.realnode -q $(ARGS)

bench: install
	$(BIN)/python -m benchmarks $(ARGS)

# BUILDER=docker or podman builds deploy/Containerfile. The default needs neither, and pushes if IMAGE is set.
BUILDER :=
IMAGE :=
ifdef BUILDER
image:
	$(BUILDER) build --file deploy/Containerfile --tag $(or $(IMAGE),rollkeeper) .
else
image: install
	$(BIN)/python hack/build_image.py $(if $(IMAGE),--push $(IMAGE))
endif

manifest: install
	$(BIN)/python hack/generate_manifest.py
