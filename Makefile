PYTHON ?= python3.11
BIN := .venv/bin
# Outside the checkout: Postgres will not run as root, and another user may not read this folder.
SERVERS ?= /var/tmp/phflow-servers

.PHONY: demo test test-system test-cluster lint dev docs bench lock

demo: .venv/installed
	$(BIN)/phflow demo

test: .venv/installed
	$(BIN)/pytest -n 2 --dist loadgroup

# Whole processes: kill -9, a full disk, the daemon, a browser and every connection made.
test-system: .venv/installed
	$(BIN)/pytest -n 2 --dist loadgroup -m system tests/system

test-cluster: .venv/installed $(SERVERS)/bin/minio
	PATH="$(SERVERS)/bin:$$PATH" $(BIN)/pytest -m cluster tests/cluster

$(SERVERS)/bin/minio:
	micromamba create --yes --quiet --prefix $(SERVERS) -c conda-forge postgresql redis-server minio-server

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# `dagster dev` on the home, with its log in the terminal.
dev: .venv/installed
	DAGSTER_HOME="$$($(BIN)/python -m pipelines.orchestration.instance)" $(BIN)/dagster dev -w workspace.yaml

docs: .venv/installed
	$(BIN)/python -m pipelines.docs

bench: .venv/installed
	$(BIN)/pip install --quiet -c requirements.lock -e '.[bench]'
	$(BIN)/python -m benchmarks $(ARGS)

lock: .venv/installed
	$(BIN)/python .ci/lock.py

.venv/installed: requirements.lock pyproject.toml
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet -r requirements.lock -e .
	touch $@
