# The files that `sbxctl enroll` puts in place. Installing them changes nothing by itself.

TEMPLATE_NAMES := policy.conf pam-profile sbxpolicyd.service \
                  $(patsubst etc/%,%,$(wildcard etc/harnesses/*))
TEMPLATES      := $(addprefix $(BUILD)/share/sbxsh/,$(TEMPLATE_NAMES))
HARNESS_HOOK   := $(BUILD)/libexec/sbxsh/harness-hook

.PHONY: install-templates

all: $(TEMPLATES) $(HARNESS_HOOK)
install: install-templates

$(TEMPLATES): $(BUILD)/share/sbxsh/%: etc/%
	install -D -m 644 $< $@

$(HARNESS_HOOK): etc/harness-hook
	install -D $< $@

install-templates: all
	for name in $(TEMPLATE_NAMES); do \
	    install -D -m 644 "etc/$$name" "$(DESTDIR)$(PREFIX)/share/sbxsh/$$name" || exit; \
	done
	install -D -t "$(DESTDIR)$(PREFIX)/libexec/sbxsh" $(HARNESS_HOOK)

# Files for other programs. Those that would act from /etc are left for the admin or the package.

COMPLETIONS = $(DESTDIR)$(PREFIX)/share/bash-completion/completions
ROLE_FILES := $(wildcard etc/ansible/roles/sbxsh/*/*.yml)

.PHONY: install-extras

install: install-extras

install-extras:
	install -D -m 644 -t "$(DESTDIR)$(PREFIX)/share/sbxsh" etc/apparmor etc/logrotate
	install -D -m 644 etc/completion.bash "$(COMPLETIONS)/sbxsh"
	ln -sf sbxsh "$(COMPLETIONS)/sbxctl"
	ln -sf sbxsh "$(COMPLETIONS)/sbxpolicyd"
	for file in $(ROLE_FILES:etc/%=%); do \
	    install -D -m 644 "etc/$$file" "$(DESTDIR)$(PREFIX)/share/sbxsh/$$file" || exit; \
	done

# In the build folder too, where the tests look for it.

APPROVERS := $(addprefix $(BUILD)/share/sbxsh/,approver-example approver-webhook)

.PHONY: install-approvers

all: $(APPROVERS)
install: install-approvers

$(APPROVERS): $(BUILD)/share/sbxsh/%: etc/%
	install -D $< $@

install-approvers: all
	install -D -t "$(DESTDIR)$(PREFIX)/share/sbxsh" $(APPROVERS)

# Templates for agents' services and jobs. They do nothing until an instance is enabled.

UNITS = $(DESTDIR)$(PREFIX)/lib/systemd/system

.PHONY: install-units

install: install-units

install-units:
	install -D -m 644 -t "$(UNITS)" etc/sbxsh-agent@.timer
	sed 's|@PREFIX@|$(PREFIX)|' etc/sbxsh-agent@.service >"$(UNITS)/sbxsh-agent@.service"
	chmod 644 "$(UNITS)/sbxsh-agent@.service"
