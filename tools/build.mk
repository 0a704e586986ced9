.PHONY: uninstall

# A trial installation names the files, so no second list can go out of date.
uninstall: all
	@stage=$$(mktemp -d) && trap 'rm -rf "$$stage"' EXIT && \
	    $(MAKE) --silent --no-print-directory install DESTDIR="$$stage" && \
	    tools/uninstall "$$stage" "$(DESTDIR)" "$(PREFIX)"
