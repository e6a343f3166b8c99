PYTHON ?= python3.11
VENV := .venv
BIN := $(VENV)/bin

.PHONY: setup demo quick test lowest lint bench restaurants wikipedia

setup: $(VENV)/installed

$(VENV)/installed: pyproject.toml constraints.txt
	test -x $(BIN)/python || $(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet $(PIP_FLAGS) --constraint constraints.txt --editable '.[dev]'
	touch $@

$(VENV)/bench-installed: $(VENV)/installed
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[bench]'
	touch $@

demo: setup
	$(BIN)/treeplan demo

# The tests start hundreds of processes, and each would compile the package again.
quick test lowest: export PYTHONDONTWRITEBYTECODE :=

quick: setup
	$(BIN)/pytest -n 2 -m "not ray and not slow"

test: setup
	$(BIN)/pytest -n 2

# The quick tests, with every dependency but torch at exactly its lower bound in pyproject.toml.
LOWEST ?= build/lowest
lowest: $(LOWEST)/installed
	$(LOWEST)/bin/pytest -m "not ray and not slow"

# pip would download dozens of boto3's releases to find one that fits the oldest aiobotocore, so uv installs.
$(LOWEST)/bin/uv:
	$(PYTHON) -m venv $(LOWEST)
	$(LOWEST)/bin/pip install --quiet --no-compile --constraint constraints.txt torch uv

$(LOWEST)/installed: pyproject.toml | $(LOWEST)/bin/uv
	sed -n '/^dependencies/,/^dev = /p' pyproject.toml | grep -oE '"[^" ]+>=[0-9.]+' | grep -v '"torch>' \
		| sed -E 's/"//; s/\[.*\]//; s/>=/==/' > $(LOWEST)/pins.txt
	$(LOWEST)/bin/uv pip install --quiet --python $(LOWEST) --constraint $(LOWEST)/pins.txt --editable '.[dev,gcs,bench]'
	touch $@

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(VENV)/bench-installed
	$(BIN)/python -m benchmarks.speed

# Trains the packaged model again. E2E names a folder or URL with the data set's CSV files.
restaurants: setup
	$(BIN)/treeplan prepare e2e "$(E2E)" data/e2e
	$(BIN)/treeplan train --train data/e2e/train.parquet --valid data/e2e/valid.parquet --output runs/restaurants
	rm -rf treeplan/models/restaurants/model
	cp -r runs/restaurants/model treeplan/models/restaurants/

# Trains the network for the packaged Wikipedia phrasebook again. TRAIN and VALID name MediaWiki exports.
wikipedia: setup
	$(BIN)/treeplan prepare wikipedia "$(TRAIN)" data/wikipedia/train
	$(BIN)/treeplan prepare wikipedia "$(VALID)" data/wikipedia/valid
	$(BIN)/python jobs/train.py --config jobs/wikipedia.toml
	rm -rf treeplan/models/wikipedia/model
	cp -r runs/wikipedia/model treeplan/models/wikipedia/
	rm treeplan/models/wikipedia/model/phrases.toml
