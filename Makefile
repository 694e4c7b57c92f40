PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/pip install --quiet --no-compile --constraint constraints.txt --editable

# Tests start many processes, each of which would compile the whole package again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test lint system-packages bench gallery docs clean

demo: .venv/installed
	$(BIN)/wsdm-adapt demo $(if $(PORT),--port $(PORT))

test: lint system-packages
	OPENBLAS_NUM_THREADS=1 $(BIN)/pytest --quiet --numprocesses 3 --dist worksteal

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

system-packages:
	@sh .ci/system-packages

bench: .venv/installed-dev
	$(BIN)/python -m bench $(DATA)

gallery: .venv/installed-dev system-packages
	$(BIN)/python -m gallery $(SITES) $(if $(PRODUCT),--product $(PRODUCT))

docs: .venv/installed-docs
	rm -rf .manual
	$(BIN)/mkdocs build
	cd .manual && ../$(BIN)/wsdm-adapt init site --consent none --no-not-found >/dev/null
	$(BIN)/wsdm-adapt build .manual/site -c .manual/adapt.toml
	@echo "To read it: $(BIN)/python -m http.server --bind 127.0.0.1 --directory .manual/site"

clean:
	rm -rf .venv .gallery .manual dist

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) .
	touch $@

.venv/installed-docs: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) '.[docs]'
	touch $@ .venv/installed

.venv/installed-dev: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) '.[dev]'
	touch $@ .venv/installed
