# The checks of `make lint`, as targets that can run side by side. It passes BUILD and LANGUAGE.

ALL_FILES := $(shell find . \( -name .git -o -path './$(BUILD)' -o -path ./build \) -prune \
                            -o -type f -printf '%P\n')
C_FILES      := $(filter %.c %.h,$(ALL_FILES))
PYTHON_FILES := $(sort $(filter %.py,$(ALL_FILES)) \
                       $(shell awk '/^#!.*python/ { print FILENAME } { nextfile }' $(ALL_FILES)))
SHELL_FILES  := $(sort $(filter %.sh %.bash %.bats,$(ALL_FILES)) \
                       $(shell awk '/^#!.*\/(env )?(ba)?sh/ { print FILENAME } { nextfile }' \
                                   $(ALL_FILES)))

TIDY       := $(addprefix tidy/,$(filter %.c,$(C_FILES)))
SHELLCHECK := $(addprefix shellcheck/,$(SHELL_FILES))

.PHONY: lint format flake8 $(TIDY) $(SHELLCHECK)

lint: format flake8 $(SHELLCHECK) $(TIDY)
	@echo "lint: no findings in $(words $(C_FILES) $(PYTHON_FILES) $(SHELL_FILES)) files"

format:
	@clang-format --dry-run --Werror $(C_FILES)

flake8:
	@flake8 $(PYTHON_FILES)

$(SHELLCHECK): shellcheck/%:
	@shellcheck $*

tidy/tests/unit/%: PRELUDE := -include tools/cunit_model.h

# Clang's own bound on the analysis of one function, 225000, takes four times as long.
STEPS ?= 20000

# Without carets, clang does not print a count of the warnings it ignored in system headers.
$(TIDY): tidy/%:
	@clang-tidy --quiet $* -- $(LANGUAGE) $(PRELUDE) -fno-caret-diagnostics \
		-Xclang -analyzer-config -Xclang max-nodes=$(STEPS)
