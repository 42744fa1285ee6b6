PYTHON ?= python3
UV := .uv/bin/uv
BIN := .venv/bin

.PHONY: install run test chaos lint format schema bench quality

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

chaos: install
	$(BIN)/python -m tests.chaos $(if $(SEED),--seed $(SEED))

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

bench: install
	$(BIN)/python -m bench --peers $(ROWS)

# Python's documentation shows how code blocks fare. Without apt, that part is left out.
BENCH_CACHE := $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/sluiceway-bench
$(BENCH_CACHE)/python-doc:
	-mkdir -p $(@D) && cd $(@D) && apt-get download python3.11-doc && dpkg-deb -x python3.11-doc_*.deb $@

quality: install $(BENCH_CACHE)/python-doc
	$(UV) run --with trafilatura python bench/extraction.py --docs $(BENCH_CACHE)/python-doc/usr/share/doc/python3.11/html
	$(UV) run --with bm25s --with pystemmer python bench/search.py
