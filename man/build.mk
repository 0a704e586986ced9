# Manual pages, and the pages of docs/ that they take in or point to.

MAN_NAMES := $(patsubst man/%.md,%,$(wildcard man/*.md))
MAN_PAGES := $(addprefix $(BUILD)/man/,$(MAN_NAMES))
DOC_PAGES := $(wildcard docs/*/*.md)
MAN_DATE   = $(shell date -u +%F -d "$$(sed -n '/^ -- /{s/.*>  //p;q}' debian/changelog)")

.PHONY: install-manual

all: $(MAN_PAGES)
install: install-manual

$(MAN_PAGES): $(BUILD)/man/%: man/%.md man/render.awk $(DOC_PAGES) debian/changelog Makefile
	@mkdir -p $(@D)
	awk -v name=$* -v version=$(VERSION) -v date=$(MAN_DATE) -f man/render.awk $< >$@

install-manual: all
	for section in 1 5 8; do \
	    install -D -m 644 -t "$(DESTDIR)$(PREFIX)/share/man/man$$section" \
	        $(BUILD)/man/*.$$section || exit; \
	done
	for page in $(DOC_PAGES:docs/%=%); do \
	    install -D -m 644 "docs/$$page" "$(DESTDIR)$(PREFIX)/share/doc/sbxsh/$$page" || exit; \
	done
