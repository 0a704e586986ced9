# Other projects' test suites, with no sandbox and in one. docs/internals/testing.md describes them.

.PHONY: test-suites
test-suites: export TEST_FILTER := $(value FILTER)
test-suites:
	@tools/deps build host suites
	@$(MAKE) $(SUBMAKE_FLAGS) --silent all
	@tests/suites/fetch $(SUITES)
	@BUILD=$(BUILD) tests/host/run tests/suites/run --only "$$TEST_FILTER" $(SUITES)
