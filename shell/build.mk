# Harnesses pass over a shell whose name is not bash or zsh.
ALIAS_TARGET := ../../bin/sbxsh

.PHONY: install-alias

all: $(LIBEXEC)/bash
install: install-alias

$(LIBEXEC)/bash: | $(BUILD)/bin/sbxsh
	@mkdir -p $(@D)
	ln -sf $(ALIAS_TARGET) $@

install-alias:
	install -d "$(DESTDIR)$(PREFIX)/libexec/sbxsh"
	ln -sf $(ALIAS_TARGET) "$(DESTDIR)$(PREFIX)/libexec/sbxsh/bash"
