# The files that `sbxctl enroll` puts in place. Installing them changes nothing by itself.

TEMPLATES := $(addprefix $(BUILD)/share/sbxsh/,policy.conf pam-profile sbxpolicyd.service)

.PHONY: install-templates

all: $(TEMPLATES)
install: install-templates

$(TEMPLATES): $(BUILD)/share/sbxsh/%: etc/%
	install -D -m 644 $< $@

install-templates: all
	install -D -m 644 -t "$(DESTDIR)$(PREFIX)/share/sbxsh" $(TEMPLATES)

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

EXAMPLE_APPROVER := $(BUILD)/share/sbxsh/approver-example

.PHONY: install-approver

all: $(EXAMPLE_APPROVER)
install: install-approver

$(EXAMPLE_APPROVER): etc/approver-example
	install -D $< $@

install-approver: all
	install -D -t "$(DESTDIR)$(PREFIX)/share/sbxsh" $(EXAMPLE_APPROVER)
