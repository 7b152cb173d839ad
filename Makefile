PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed
INSTALLED_DEV := .venv/installed-dev
INSTALLED_DOCS := .venv/installed-docs

.PHONY: demo test lint format docs

demo: $(INSTALLED)
	$(BIN)/falcc-db demo

# ALL=1 adds the slow tests, and those that use public data, PostgreSQL, Spark, a browser or other
# clients, where installed.
# Each core has a test process already, so native threads would only wait for one another.
test: lint
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -n auto --dist loadgroup \
		$(if $(ALL),,-m "not external and not thorough")

lint: $(INSTALLED_DEV)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

format: $(INSTALLED_DEV)
	$(BIN)/ruff format .
	$(BIN)/ruff check --fix .

# Every warning is an error, so a broken link or anchor fails. The reference comes from the code,
# which Sphinx does not watch, so each build starts afresh.
docs: $(INSTALLED_DOCS)
	rm -rf site
	$(BIN)/sphinx-build --quiet --fail-on-warning --conf-dir docs . site
	@echo "Open site/index.html"

$(BIN)/pip:
	$(PYTHON) -m venv .venv

$(INSTALLED): pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	touch $@

$(INSTALLED_DEV): pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@ $(INSTALLED)

$(INSTALLED_DOCS): pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable '.[docs]'
	touch $@ $(INSTALLED)
