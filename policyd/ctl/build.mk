# Doctor tries the redirect with the shell's own code.
$(BUILD)/bin/sbxctl: $(call objects,plain,backends/redirect.c backends/netlink.c)
