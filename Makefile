# demo       shows the example refused under AMD's cap, then working, verified and tuned
# test       runs the tests on PoCL (pass options in PYTEST_FLAGS)
# test-amd   runs those that use a driver on AMD's runtime, with a stand-in GPU
# lint       runs ruff on all Python, strict mypy on the package, and Biome on the JavaScript
# Each installs what it needs.
BIN := .venv/bin
BIOME_VERSION := 2.4.10
BIOME := build/biome-$(BIOME_VERSION)/bin/biome
EXAMPLE := examples/make
CLSPEC := ../../$(BIN)/clspec
PYTEST_FLAGS ?= -n auto --dist loadfile
AMD_TESTS := $(addprefix tests/,amd check differential dispatcher tune verify integration/test_examples.py) --ignore-glob="*windows*"
PYTEST := PATH="$(CURDIR)/$(BIN):$$PATH" $(BIN)/python -m pytest
CAPPED := cd $(EXAMPLE) && OPENCL_LAYERS="$(CURDIR)/build/cap_layer.so"

demo: build/cap_layer.so
	$(MAKE) -C $(EXAMPLE) CLSPEC=$(CLSPEC) build/plain build/enhance
	@printf '\nUnder the cap of 256 items per group, without clspec:\n'
	@$(CAPPED) build/plain; case $$? in 1) ;; 0) echo "(This OpenCL loader ignores the cap's layer.)";; *) exit 1;; esac
	@printf '\nThe same sources under the same cap, with build/clspec.c linked in:\n'
	@$(CAPPED) build/enhance
	@printf '\nA run is captured with no cap, as on the old card, and verified under it:\n'
	@cd $(EXAMPLE) && rm -rf build/demo.capture && $(CLSPEC) run --capture build/demo.capture -- build/plain >/dev/null
	@$(CAPPED) CLSPEC_ON_DEMAND=never $(CLSPEC) verify build/demo.capture -b build
	@printf '\nIts kernels are tuned for this device:\n'
	@$(CAPPED) $(CLSPEC) tune build/demo.capture -o build/tuning.toml --fresh --budget 60

test: setup-test
	$(PYTEST) $(PYTEST_FLAGS)

test-amd: setup-test
	@sh tests/amd/setup.sh
	$(PYTEST) --driver amd $(AMD_TESTS) $(PYTEST_FLAGS)

# The stand-in GPU's code needs AMD's headers, so `make lint` leaves it out of clang-tidy.
lint-amd: setup-test
	sh tests/amd/setup.sh lint

lint: setup-test $(BIOME)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/python scripts/lint_c.py
	$(BIOME) ci

$(BIOME):
	micromamba create --quiet --yes --prefix "$(CURDIR)/build/biome-$(BIOME_VERSION)" --override-channels \
	    --channel conda-forge biome=$(BIOME_VERSION)

build/cap_layer.so: tests/support/cap_layer.c | setup-demo
	@mkdir -p build
	$(CC) -O2 -shared -fPIC $< -o $@

setup-demo setup-test:
	@sh scripts/setup.sh $(@:setup-%=%)

.PHONY: demo test test-amd lint lint-amd setup-demo setup-test
.NOTPARALLEL:
