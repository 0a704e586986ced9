# A build folder whose programs run under ASan and UBSan. docs/internals/testing.md says what is left out.

CHECKED          := $(BUILD)/checked
CHECKED_PROGRAMS := $(addprefix $(CHECKED)/,bin/sbxsh bin/sbxctl sbin/sbxpolicyd libexec/sbxsh/sbxproxy)

.PHONY: checked

# All else is taken from the plain build.
checked: all $(CHECKED_PROGRAMS)
	find $(LIBEXEC) -mindepth 1 -maxdepth 1 ! -name sbxproxy -exec cp -a -t $(CHECKED)/libexec/sbxsh {} +
	cp -a $(addprefix $(BUILD)/,lib man share) $(CHECKED)

$(CHECKED)/bin/sbxsh: $(call objects,sanitized,$(SHELL_SOURCES))
$(CHECKED)/bin/sbxsh: OWN_LINKING := -Wl,--wrap=__libc_start_main
$(CHECKED)/bin/sbxctl: $(call objects,sanitized,$(CTL_SOURCES))
$(CHECKED)/sbin/sbxpolicyd: $(call objects,sanitized,$(DAEMON_SOURCES))
$(CHECKED)/libexec/sbxsh/sbxproxy: $(call objects,sanitized,$(PROXY_SOURCES)) $(LLHTTP_OBJECTS)

$(CHECKED)/shared.a: $(call objects,sanitized,$(LIB_SOURCES) $(BACKEND_SOURCES))
	@mkdir -p $(@D)
	$(RM) $@
	$(AR) rcs $@ $^

# Not PIE, for the reason in tests/fuzz/build.mk. With two shared runtimes, hooks reach only one.
$(CHECKED_PROGRAMS): $(call objects,sanitized,tests/sanitized/reports.c) $(CHECKED)/shared.a
	@mkdir -p $(@D)
	$(CC) $(SANITIZE) -no-pie -static-libasan -static-libubsan $(LINKING) $(OWN_LINKING) -o $@ \
		$(filter %.o,$^) $(filter %.a,$^) $(POLICY_LIBS) $(PROXY_LIBS)
