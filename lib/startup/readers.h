/* Between cleaner.c, which decides, and the readers of each format. Private to lib/startup. */
#pragma once

#include "lib/startup/cleaner.h"

/* Where an assignment stands. */
enum context {
    CONTEXT_CODE,
    CONTEXT_QUOTED_CODE, /* in an alias, or a string for eval or another shell */
    CONTEXT_COMMENT,
    CONTEXT_TEXT, /* in any other string or argument, where it may be a pattern or a message */
};

struct cut {
    const struct passage *passage;
    size_t from, to;
    enum filler filler;
};

struct assignment {
    const char *name;
    const struct passage *value; /* with its quoting off; the value starts at `value_from` */
    size_t value_from;
    struct cut cut; /* which undoes it */
    enum context context;
    bool literal;
    bool exported;
    bool starts_line;
    bool lasting; /* it sets the variable for all that follows, and not for one command */
};

/* A quick look, to spare the unquoting of most values. `value` may still have its quotes. */
bool cleaner_cares(const struct cleaning *cleaning, const char *name, const char *value);

void cleaner_note(struct cleaning *cleaning, struct assignment assignment);

/* Once the whole text is read: cuts the assignment out if policy removes or masks its value. */
void cleaner_decide(struct cleaning *cleaning, const struct assignment *assignment);

/* Notes the value of a variable, for the words that refer to it. */
void cleaner_define(struct cleaning *cleaning, struct definition definition);

/* These return false if the text breaks off within a quote or the like. */
bool shell_read(struct cleaning *cleaning, const struct passage *passage, enum context context);
bool json_read(struct cleaning *cleaning);

/* `exported` is whether each line is known to set a variable of the environment. */
void lines_read(struct cleaning *cleaning, bool exported);

/* Once members are cut, cuts the commas that they leave over. */
void json_mend(struct cleaning *cleaning);
