PYTHON ?= python3
VENV ?= .venv
# Of the dependencies: pinned (constraints.txt), newest, or the lowest that pyproject.toml allows.
VERSIONS ?= pinned
# While this is true, a test that lacks a server, a browser or a manual fails, and does not skip.
CI ?= true
# More than the two cores, since many tests wait for a server.
WORKERS ?= 4

BIN := $(VENV)/bin
UV := $(BIN)/uv --quiet pip
CHOOSE_pinned := --constraint constraints.txt
CHOOSE_newest := --upgrade
CHOOSE_lowest := --constraint $(VENV)/lowest.txt
CHOOSE := $(or $(CHOOSE_$(VERSIONS)),$(error VERSIONS must be pinned, newest or lowest))

# Tests start many processes, each of which would compile the whole package again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test pytest lint system-packages bench gallery docs clean

demo: $(VENV)/installed
	$(BIN)/wsdm-adapt demo $(if $(PORT),--port $(PORT))

# Other versions of the linters, and of the libraries' annotations, would find other faults.
test:
	@$(MAKE) --no-print-directory --jobs 2 $(if $(filter pinned,$(VERSIONS)),lint) pytest

# Collecting first compiles each module once, and not in every worker. Errors show in the real run.
pytest: $(VENV)/installed-dev system-packages
	@$(BIN)/pytest --collect-only > /dev/null || true
	CI=$(CI) OPENBLAS_NUM_THREADS=1 $(BIN)/pytest --quiet --numprocesses $(WORKERS) --dist worksteal

lint: $(VENV)/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

system-packages:
	@sh .ci/system-packages

bench: $(VENV)/installed-dev
	$(BIN)/python -m bench $(DATA)

gallery: $(VENV)/installed-dev system-packages
	$(BIN)/python -m gallery $(SITES) $(if $(PRODUCT),--product $(PRODUCT))

docs: $(VENV)/installed-docs
	rm -rf .manual
	$(BIN)/mkdocs build
	cd .manual && "$(abspath $(BIN))/wsdm-adapt" init site --consent none --no-not-found >/dev/null
	$(BIN)/wsdm-adapt build .manual/site -c .manual/adapt.toml
	@echo "To read it: $(BIN)/python -m http.server --bind 127.0.0.1 --directory .manual/site"

clean:
	rm -rf $(VENV) .gallery .manual dist

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

$(BIN)/uv: | $(BIN)/pip
	$(BIN)/pip install --quiet --constraint constraints.txt uv

$(VENV)/installed: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --no-compile --constraint constraints.txt --editable .
	touch $@

# uv installs the extras in a fraction of pip's time.
$(VENV)/installed-%: pyproject.toml constraints.txt | $(BIN)/uv
ifeq ($(VERSIONS),lowest)
	$(UV) compile pyproject.toml --python $(BIN)/python --resolution lowest-direct --no-deps \
		$(addprefix --extra ,brotli metrics postgres zstd) > $(VENV)/lowest.txt
endif
	$(UV) install --python $(BIN)/python $(CHOOSE) --editable '.[$*]'
	touch $@ $(VENV)/installed
