# Targets for working on sbxsh, as opposed to building it. docs/internals/testing.md describes them.

TASKS := deps try test fuzz lint layers root-code bench deb test-package test-debian test-harness \
         test-mutants test-sanitized test-stress test-tools test-vm
.PHONY: $(TASKS)

# Tasks run one after the other, and compile in a second make that starts when their packages are
# in. So nothing compiles too early, whatever -j says.
ifneq ($(filter $(TASKS),$(MAKECMDGOALS)),)
.NOTPARALLEL:
endif
SUBMAKE_FLAGS = --no-print-directory $(if $(filter -j%,$(MAKEFLAGS)),,-j$(shell nproc))

# These are text for other programs. Make would expand them on export, and a recipe's shell again.
unexport CMD FILTER
try: export TRY_COMMAND := $(value CMD)
test fuzz test-package test-harness test-mutants test-sanitized test-stress test-tools test-vm test-debian: \
    export TEST_FILTER := $(value FILTER)

DEPS ?= build host test fuzz lint bench deb package

deps:
	@tools/deps $(DEPS)

try:
	@tools/deps build
	@$(MAKE) $(SUBMAKE_FLAGS) --silent all </dev/null >&2
	@set -- $${TRY_COMMAND:+-c "$$TRY_COMMAND"}; unset TRY_COMMAND MAKEFLAGS MAKELEVEL MAKEOVERRIDES MFLAGS; \
		exec $(BUILD)/bin/sbxsh "$$@"

test:
	@tools/deps build host test fuzz
	@tools/fetch-git
	@$(MAKE) $(SUBMAKE_FLAGS) --silent all $(BUILD)/unit $(BUILD)/unit-sanitized \
		$(if $(FILES),,$(BUILD)/fuzz)
	@BUILD=$(BUILD) FILTER="$$TEST_FILTER" tools/test $(FILES)

fuzz:
	@tools/deps build fuzz
	@$(MAKE) $(SUBMAKE_FLAGS) --silent $(BUILD)/fuzz
	@BUILD=$(BUILD) tests/fuzz/run --seconds $(or $(FUZZ_SECONDS),600) "$$TEST_FILTER"

layers:
	@tools/deps build test
	@$(MAKE) $(SUBMAKE_FLAGS) --silent all
	@tools/layers $(BUILD)

root-code:
	@tools/deps build
	@$(MAKE) $(SUBMAKE_FLAGS) --silent all
	@tools/root-code $(BUILD)

deb:
	@tools/deps build deb
	@tools/make-deb $(BUILD)

PACKAGE_FILES = $(or $(FILES),$(wildcard tests/package/*.bats))

# The throw-away host takes along what is in $(BUILD)/package.
test-package: deb
	@tools/deps host test package
	@$(MAKE) $(SUBMAKE_FLAGS) --silent all
	@tests/package/stage $(BUILD) $(PACKAGE_FILES)
	@BUILD=$(BUILD) FILTER="$$TEST_FILTER" tools/test $(PACKAGE_FILES)

test-harness:
	@tools/deps build host test
	@$(MAKE) $(SUBMAKE_FLAGS) --silent all
	@tools/fetch-npm harnesses $(shell cat tests/harness/packages)
	@BUILD=$(BUILD) FILTER="$$TEST_FILTER" tools/test $(or $(FILES),$(wildcard tests/harness/*.bats))

test-tools:
	@tools/deps build host test tools
	@$(MAKE) $(SUBMAKE_FLAGS) --silent all
	@tools/fetch-npm tools pnpm@10
	@tools/fetch-conda conda uv micromamba
	@BUILD=$(BUILD) FILTER="$$TEST_FILTER" tools/test $(or $(FILES),$(wildcard tests/tools/*.bats))

test-mutants:
	@tools/deps build host test
	@$(MAKE) $(SUBMAKE_FLAGS) --silent all
	@python3 tests/mutants/run.py "$$TEST_FILTER"

test-sanitized:
	@tools/deps build host test
	@$(MAKE) $(SUBMAKE_FLAGS) --silent checked
	@BUILD=$(CHECKED) WRAPPER=tests/sanitized/collect FILTER="$$TEST_FILTER" \
		tools/test $(or $(FILES),$(wildcard tests/system/*.bats))

test-stress:
	@tools/deps build host test
	@$(MAKE) $(SUBMAKE_FLAGS) --silent all
	@BUILD=$(BUILD) FILTER="$$TEST_FILTER" SECONDS_PER_RUN=3600 \
		WRAPPER="env $(foreach name,SOAK_STEPS SWEEP_STRIDE SWEEP_OFFSET,$(if $($(name)),$(name)=$($(name))))" \
		tools/test $(or $(FILES),$(wildcard tests/stress/*.bats))

test-debian:
	@tools/deps debian
	@BUILD=$(BUILD) FILTER="$$TEST_FILTER" tests/debian/run $(FILES)

test-vm:
	@tools/deps debian
	@tools/fetch-git
	@BUILD=$(BUILD) FILTER="$$TEST_FILTER" tests/vm/run $(FILES)

bench:
	@tools/deps build host bench
	@$(MAKE) $(SUBMAKE_FLAGS) --silent capped
	@tools/fetch-npm peers $(shell cat tests/bench/peers)
	@BUILD=$(BUILD) tests/host/run tests/bench/run $(PARTS) >$(BUILD)/bench.json
	@tests/bench/report.py $(BUILD)/bench.json

lint:
	@tools/deps build lint
	@$(MAKE) $(SUBMAKE_FLAGS) --silent $(GENERATED)
	@$(MAKE) $(SUBMAKE_FLAGS) --keep-going --output-sync --file tools/lint.mk \
		BUILD=$(BUILD) LANGUAGE="$(subst ",\",$(LANGUAGE))"
