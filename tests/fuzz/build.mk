# One libFuzzer program holds every target. docs/internals/testing.md describes them.

FUZZ_CC    ?= clang
FUZZ_FLAGS := $(SANITIZE) -gline-tables-only -D__SANITIZE_ADDRESS__

# Without proxy/net/connect.c, no input can make it reach a network: tests/fuzz/proxy.c stands in.
# What these need beside comes from the plain build.
FUZZ_SOURCES := $(wildcard tests/fuzz/*.c lib/policy/*/*.c \
                    $(patsubst %,lib/%/*.c,base command credentials git history host names \
                                           policy ssh startup wire)) \
                lib/approval/eligibility.c $(wildcard lib/daemon/audit/*.c) \
                $(addprefix ctl/log/,reader.c story.c verify.c words.c) shell/supervisor/call.c \
                lib/daemon/policy_bundle.c \
                $(addprefix lib/plan/,formats.c logins.c snapshot.c transfer.c) \
                $(addprefix policyd/,dispatch.c handlers/command.c parser/answer.c worker.c) \
                $(addprefix shell/guard/,caller.c lookup.c place.c trap.c) \
                backends/confine/privileges.c \
                $(filter-out proxy/main.c proxy/net/connect.c proxy/confine/%,$(PROXY_SOURCES))

$(BUILD)/fuzzed/%.o: %.c Makefile tests/fuzz/build.mk
	@mkdir -p $(@D)
	$(FUZZ_CC) $(LANGUAGE) $(FUZZ_FLAGS) -fsanitize=fuzzer-no-link -MMD -MP -c -o $@ $<

# llhttp's own states show the fuzzer the way to ours.
$(BUILD)/fuzzed/llhttp/%.o: $(LLHTTP_SOURCES)/%.c
	@mkdir -p $(@D)
	$(FUZZ_CC) -I$(LLHTTP_HEADERS) -fsanitize=fuzzer-no-link -c -o $@ $<

$(BUILD)/fuzzed/backends/confine/privileges.o: $(BUILD)/generated/filters.inc
$(BUILD)/fuzzed/lib/policy/presets.o: $(BUILD)/generated/presets.inc

$(BUILD)/fuzzed/plain.a: $(call objects,plain,$(SHELL_SOURCES) $(CTL_SOURCES))
	@mkdir -p $(@D)
	$(RM) $@
	$(AR) qcs $@ $(filter-out %/main.o,$^)

# Not PIE: clang 14's ASan fails now and then where the kernel spreads addresses widely.
$(BUILD)/fuzz: $(call objects,fuzzed,$(FUZZ_SOURCES)) \
               $(LLHTTP_OBJECTS:$(BUILD)/%=$(BUILD)/fuzzed/%) $(BUILD)/fuzzed/plain.a $(BUILD)/libsbxsh.a
	$(FUZZ_CC) $(FUZZ_FLAGS) -fsanitize=fuzzer -no-pie -Wl,--wrap=record_write -o $@ $^ \
		$(POLICY_LIBS) $(PROXY_LIBS)
