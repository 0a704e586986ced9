/* Patterns for commands, as in Claude Code's Bash(...) rules. */
#pragma once

#include "lib/command/script.h"

/* What stands in "Bash(...)"; "*" for a bare "Bash"; else the rule itself. */
const char *pattern_of_rule(struct arena *arena, const char *rule);

/*
 * With no "*" a pattern is the whole command. "*" is any text, spaces too. A final " *" or ":*" is
 * any further words, or none. A run of blanks in a pattern counts as one space.
 */
bool pattern_matches(const char *pattern, const char *command);

enum spelled {
    SPELLED_AS_WRITTEN,
    SPELLED_UNQUOTED,
    SPELLED_EXPANDED, /* where that is known */
};

/* The words from number `first` on, with a space between them. */
const char *pattern_subject(struct arena *arena, const word_list *words, size_t first,
                            enum spelled spelled);
