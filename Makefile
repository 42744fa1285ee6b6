PYTHON ?= python3
UV := .uv/bin/uv
BIN := .venv/bin

.PHONY: install run test lint format schema

install: .venv/.installed

$(UV):
	$(PYTHON) -m venv .uv
	.uv/bin/pip install --quiet --disable-pip-version-check 'uv>=0.14,<0.15'

.venv/.installed: pyproject.toml uv.lock | $(UV)
	$(UV) sync --quiet --locked --compile-bytecode --python .uv/bin/python
	@touch $@

run: install
	@exec $(BIN)/sluiceway up

test: install
	$(BIN)/pytest

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

format: install
	$(BIN)/ruff format .
	$(BIN)/ruff check --fix .

schema: install
	$(BIN)/sluiceway schema > schema.graphql
