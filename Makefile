PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed
LOWEST := .venv/lowest
# Tools that load the settings must not create a home in the user's data folder.
SCRATCH_HOME := ORCHESTRATA_HOME=.venv/scratch-home
PARALLEL_PYTEST := $(BIN)/pytest --numprocesses auto --maxprocesses 4 --ignore tests/browser

.PHONY: setup demo run test test-slow lowest lint lock screenshot soak fleet histories mutations bench client-types

setup: $(INSTALLED)

demo: setup
	@$(BIN)/orchestrata demo $(if $(PORT),--port $(PORT))

run: setup
	@$(BIN)/orchestrata serve $(if $(PORT),--port $(PORT))

test: setup
	$(PARALLEL_PYTEST) -m 'not slow'

# Playwright keeps an event loop in its thread, so browser tests get their own process.
test-slow: setup
	$(PARALLEL_PYTEST) -m 'slow$(if $(WITHOUT), and not $(WITHOUT))'
	$(BIN)/pytest tests/browser

# The oldest release of each direct dependency, on tests that between them use every one.
lowest: setup
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python $(LOWEST)
	$(BIN)/uv pip compile --quiet --python $(LOWEST) --resolution lowest-direct pyproject.toml \
		| $(BIN)/uv pip install --quiet --compile-bytecode --python $(LOWEST) --requirement - \
		--editable . hypothesis jsonschema oidc-provider-mock pytest pytest-django
	$(LOWEST)/bin/pytest tests/rules tests/web/test_operations.py \
		tests/web/test_pages.py tests/commands/test_client_commands.py tests/commands/test_mcp.py \
		tests/scenarios/test_names.py tests/scenarios/test_notifications.py \
		tests/scenarios/test_preconditions.py tests/scenarios/test_rollback.py \
		tests/forges/test_github_adapter.py tests/web/test_sso.py

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(SCRATCH_HOME) $(BIN)/mypy
	$(BIN)/lint-imports
	$(SCRATCH_HOME) $(BIN)/python manage.py makemigrations --check --dry-run

soak: setup
	$(BIN)/python -m tests.soak
	$(BIN)/python -m tests.soak --checks
	$(BIN)/python -m tests.soak --forge

fleet: setup
	@$(BIN)/python -m tests.fleet $(or $(REPO),.) $(ARGS)

histories: setup
	HISTORIES=1000 $(BIN)/pytest --numprocesses auto -rP tests/histories

mutations: setup
	$(BIN)/python -m tests.mutations

bench: setup
	@$(BIN)/python -m tests.benchmarks.gate $(or $(REPO),.) $(ARGS)

client-types: setup
	$(BIN)/python -m tests.client_types

screenshot: setup
	$(BIN)/python tests/screenshot.py

lock: | $(BIN)/uv
	$(BIN)/uv pip compile --quiet --universal --no-header --no-annotate --python-version 3.11 \
		--extra dev pyproject.toml --output-file requirements.lock

$(BIN)/uv:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Orchestrata needs Python 3.11 or newer. Try: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet uv

$(INSTALLED): pyproject.toml requirements.lock | $(BIN)/uv
	$(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python \
		--requirement requirements.lock --editable .
	@$(BIN)/python -m compileall -q orchestrata
	@touch $@
