# The presets go into the programs as strings, without their comments.

PRESETS   := $(sort $(wildcard etc/presets/*.conf))
GENERATED += $(BUILD)/generated/presets.inc

$(BUILD)/generated/presets.inc: $(PRESETS) lib/policy/build.mk
	@mkdir -p $(@D)
	for file in $(PRESETS); do \
	    echo "{\"$$(basename "$$file" .conf)\", \"\""; \
	    sed -e 's/ *#.*//' -e 's/^ *//' -e 's/["\\]/\\&/g' -e 's/.*/"&"/' "$$file"; \
	    echo '},'; \
	done >$@

$(BUILD)/plain/lib/policy/presets.o $(BUILD)/sanitized/lib/policy/presets.o: \
    $(BUILD)/generated/presets.inc
