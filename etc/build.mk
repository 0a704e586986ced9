# The files that `sbxctl enroll` puts in place. Installing them changes nothing by itself.

TEMPLATES := $(addprefix $(BUILD)/share/sbxsh/,policy.conf pam-profile sbxpolicyd.service)

.PHONY: install-templates

all: $(TEMPLATES)
install: install-templates

$(TEMPLATES): $(BUILD)/share/sbxsh/%: etc/%
	install -D -m 644 $< $@

install-templates: all
	install -D -m 644 -t "$(DESTDIR)$(PREFIX)/share/sbxsh" $(TEMPLATES)
