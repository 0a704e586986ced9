PAM_MODULE := $(BUILD)/lib/security/pam_sbxsh.so

# PAM looks for modules in one folder, whatever the prefix. A private installation leaves it be.
PAM_SYSTEM_FOLDER = /usr/lib/$(shell $(CC) -print-multiarch)/security
PAMDIR ?= $(if $(filter /usr /usr/local,$(PREFIX:/=)),$(PAM_SYSTEM_FOLDER),$(PREFIX)/lib/security)

all: $(PAM_MODULE)
install: install-pam
.PHONY: install-pam

$(PAM_MODULE): $(call objects,plain,$(wildcard pam/*.c)) $(BUILD)/libsbxsh.a
	@mkdir -p $(@D)
	$(CC) -shared -Wl,-z,defs,--gc-sections $(LINKING) $(LDFLAGS) -o $@ $^ -lpam

install-pam: all
	install -D -m 644 -t "$(DESTDIR)$(PAMDIR)" $(PAM_MODULE)
