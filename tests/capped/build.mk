# A build folder whose programs see Landlock ABI 2 at most; see abi.c. Only the linking differs.

CAPPED := $(BUILD)/capped
CAP    := $(call objects,plain,tests/capped/abi.c)

.PHONY: capped

capped: all $(CAP)
	@mkdir -p $(CAPPED)
	ln -sf $(addprefix ../,plain llhttp generated compile-filters libsbxsh.a) $(CAPPED)
	$(MAKE) all BUILD=$(CAPPED) LDFLAGS="$(LDFLAGS) -Wl,--wrap=syscall $(CAP)"

# Their subjects differ with the ABI: files, descriptors, sockets and init's threads.
CORE_TESTS := direct faults files files_hidden git guard kernel limits limits_cgroup masks network \
              network_protocols protected publish sessions sessions_faults shell signals sockets \
              terminal view layers workflow

.PHONY: test-capped
test-capped: export TEST_FILTER := $(value FILTER)
test-capped:
	@tools/deps build host test
	@$(MAKE) $(SUBMAKE_FLAGS) --silent capped
	@BUILD=$(CAPPED) FILTER="$$TEST_FILTER" \
		tools/test $(or $(FILES),$(shell ls -S $(CORE_TESTS:%=tests/system/%.bats) tests/capped/*.bats))
