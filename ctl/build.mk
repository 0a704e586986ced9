# Doctor tries the redirect with the shell's own code.
$(BUILD)/bin/sbxctl: $(call objects,plain,backends/net/redirect.c backends/net/netlink.c)

# Check compiles the patterns of masks.
$(BUILD)/bin/sbxctl: POLICY_LIBS += -lpcre2-8
