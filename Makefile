# demo   shows the example refused under AMD's cap, then working
# test   runs the tests (pass options in PYTEST_FLAGS)
# lint   runs ruff on all code and strict mypy on the package
# Each installs what it needs.
BIN := .venv/bin
EXAMPLE := examples/make
PYTEST_FLAGS ?= -n auto --dist loadfile
CAPPED := cd $(EXAMPLE) && OPENCL_LAYERS="$(CURDIR)/build/cap_layer.so"

demo: build/cap_layer.so
	$(MAKE) -C $(EXAMPLE) CLSPEC=../../$(BIN)/clspec build/plain build/enhance
	@printf '\nUnder the cap of 256 items per group, without clspec:\n'
	@$(CAPPED) build/plain; case $$? in 1) ;; 0) echo "(This OpenCL loader ignores the cap's layer.)";; *) exit 1;; esac
	@printf '\nThe same sources under the same cap, with build/clspec.c linked in:\n'
	@$(CAPPED) build/enhance

test: setup-test
	PATH="$(CURDIR)/$(BIN):$$PATH" $(BIN)/python -m pytest $(PYTEST_FLAGS)

lint: setup-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

build/cap_layer.so: tests/support/cap_layer.c | setup-demo
	@mkdir -p build
	$(CC) -O2 -shared -fPIC $< -o $@

setup-demo setup-test:
	@sh scripts/setup.sh $(@:setup-%=%)

.PHONY: demo test lint setup-demo setup-test
.NOTPARALLEL:
