# Examples of a secret's `command`. They are in the build folder too, where the tests look for them.

EXAMPLE_NAMES := $(filter-out build.mk,$(notdir $(wildcard etc/examples/*)))
EXAMPLES      := $(addprefix $(BUILD)/share/sbxsh/examples/,$(EXAMPLE_NAMES))

.PHONY: install-examples

all: $(EXAMPLES)
install: install-examples

$(EXAMPLES): $(BUILD)/share/sbxsh/examples/%: etc/examples/%
	install -D -m $(if $(suffix $<),644,755) $< $@

install-examples: all
	install -D -m 644 -t "$(DESTDIR)$(PREFIX)/share/sbxsh/examples" $(filter %.conf,$(EXAMPLES))
	install -t "$(DESTDIR)$(PREFIX)/share/sbxsh/examples" $(filter-out %.conf,$(EXAMPLES))
