/* Takes the values that a policy removes or masks out of the text of start-up files. */
#pragma once

#include "lib/policy/policy.h"
#include "lib/startup/expansion.h"

enum startup_format {
    FORMAT_SHELL,
    FORMAT_FISH,
    FORMAT_LINES,  /* one variable a line, as pam_env and systemd read them */
    FORMAT_JSON,   /* settings, with variables under "env" */
    FORMAT_SECRET, /* the whole file is a removed variable's value */
};

enum {
    CLEANER_NAME_SLOTS = 128
};

/* Scripts assign to the same few names again and again. */
struct harmless_name {
    char text[32];
};

/* What is known from all the files so far. */
struct cleaner {
    struct arena *arena;
    const struct policy *policy;
    struct expander expander;
    string_list secrets;            /* values that are to be cut wherever they stand */
    string_list untrusted_secrets;  /* those of untrusted files, which are cut only from such */
    string_list exported;           /* names */
    string_list includers;          /* functions that source their arguments */
    struct harmless_name *harmless; /* CLEANER_NAME_SLOTS of them, by hash */
    bool exports_all;               /* after `set -a` */
    /* If set, told of each file that is read. `path` is absolute, and may have wildcards. */
    void (*follow)(void *owner, const char *path, enum startup_format format, bool untrusted);
    void *owner;
};

/* One file. */
struct cleaning {
    struct cleaner *cleaner;
    struct source source;
    enum startup_format format;
    const char *unmasked; /* if the text has placeholders, the text without; else NULL */

    struct draft draft;
    struct passage whole;
    struct lexing lexing;
    const char *flaw; /* why no cleaned copy could be trusted; else NULL */
    VEC(struct assignment) assignments;
    string_list removed; /* "NAME=VALUE" */
    string_list given; /* those of `removed` that take effect; with no value where it is not sure */
};

void cleaner_start(struct cleaner *cleaner, struct expander expander);

/* Follows the files that a word may name. Returns whether it is a function's argument. */
bool cleaner_follow(struct cleaner *cleaner, const char *word, struct source source,
                    enum startup_format format);

/* `cleaning` has its first four fields set, and must stay where it is. A NUL follows the text. */
void cleaner_read(struct cleaning *cleaning, const char *text, size_t length);

/*
 * Once all files are read, returns the cleaned text, or NULL if there is nothing to remove. If it
 * returns a text and `flaw` is set, the file must be hidden instead.
 */
const char *cleaner_finish(struct cleaning *cleaning);
