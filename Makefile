PYTHON ?= python3
BIN := .venv/bin
TORCH_CPU_INDEX ?= https://download.pytorch.org/whl/cpu
# Most of the libraries' modules are never imported, so Python compiles each at its first use.
export PIP_COMPILE = 0
unexport PYTHONDONTWRITEBYTECODE

.PHONY: all demo test lint docs widget shopify-schema plugin install lock

# The default: what is installed in a shop.
all: plugin

demo: install
	$(BIN)/cartfill demo $(if $(PORT),--port $(PORT))

# Three at once keep two cores busy, since many tests wait for a browser or a server.
test: .venv/.dev
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 3 --dist worksteal

lint: .venv/.dev widget/node_modules
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	npm run --silent --prefix widget lint
	phpcs -q --standard=PSR12 --exclude=PSR1.Files.SideEffects app/cartfill/web/integrations/wordpress

docs: install
	$(BIN)/python tools/settings_page.py

# After upgrading packages in .venv and testing them.
lock: .venv/.dev
	$(BIN)/python tools/lock.py

widget: widget/node_modules
	npm run --silent --prefix widget bundle -- --outfile=../app/cartfill/web/widget.js
	npm run --silent --prefix widget bundle-measure -- --outfile=../app/cartfill/web/measure.js

widget/node_modules: widget/package.json
	npm install --silent --no-package-lock --prefix widget
	touch $@

# For the tests, which check our queries against it.
shopify-schema:
	mkdir -p build/shopify
	cd build/shopify && tar -xzf "$$(npm pack --silent @shopify/dev-mcp@1.16.0)" --strip-components 3 \
		package/dist/data/admin_2026-07.json.gz

plugin:
	mkdir -p dist
	cd app/cartfill/web/integrations/wordpress && $(PYTHON) -m zipfile --create $(CURDIR)/dist/cartfill-wordpress.zip cartfill

install: .venv/.installed

# On Linux, PyPI's torch brings gigabytes of CUDA, so torch's own CPU build is tried first.
.venv/.installed: pyproject.toml constraints.txt
	@$(PYTHON) tools/check_machine.py
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet "pip>=25.1"
	$(BIN)/pip install --quiet --no-deps --retries 0 --timeout 10 --index-url $(TORCH_CPU_INDEX) \
		--constraint constraints.txt torch 2>/dev/null || echo "Taking torch from the usual index"
	$(BIN)/pip install --quiet --constraint constraints.txt --editable .
	$(BIN)/cartfill compile
	touch $@

.venv/.dev: .venv/.installed
	$(BIN)/pip install --quiet --constraint constraints.txt --group dev
	touch $@
