/*
 * Guesses what a word in a start-up file may expand to, without running anything. It errs towards
 * more results: a variable has each value that was assigned to it, in whatever branch.
 */
#pragma once

#include "lib/policy/policy.h"
#include "lib/startup/lexer.h"

/* In a result, these stand for what cannot be known, and for a function's arguments. */
#define EXPANSION_UNKNOWN "\1"
#define EXPANSION_ARGUMENT "\2"

/* The file in which a text stands. */
struct source {
    const char *path;
    /*
     * A command, a repository or an ssh client may have chosen the text. What it expands to becomes
     * paths in plans and messages, so it gets no variable whose value commands must not learn.
     */
    bool untrusted;
};

struct definition {
    const char *name;
    const struct passage *passage; /* the value is a word of this */
    struct shell_word value;
    struct lexing *lexing; /* NULL if the value has no quoting */
    struct source source;
    bool is_literal; /* nothing in the value is expanded */
    bool is_loop;    /* its loop's first value, which no earlier definition outlives */
};

struct expander {
    struct arena *arena;
    const struct policy *policy;
    const string_list *environment;
    const char *home;
    struct recorder *recorder; /* takes the variables that are read; or NULL */
    VEC(struct definition) definitions;
    size_t spent;
};

/* Counts work, in names compared. False once there has been too much: results are then missing. */
bool expander_spend(struct expander *expander, size_t cost);

/*
 * `text` has its quoting off. Wildcards stay as they are. Sets source->untrusted if an untrusted
 * file had a say in the results.
 */
string_list expander_expand(struct expander *expander, const char *text, struct source *source);

/* What the definitions alone give a variable, where that can be known. */
string_list expander_values(struct expander *expander, const char *name);

/* A copy of `length` bytes without their quotation marks. */
char *expansion_bare(struct arena *arena, const char *text, size_t length);

/* Whether a word starts with "~/" or "$HOME". */
bool expansion_is_in_home(const char *word);

/* The length of the variable's name that `text` starts with. */
size_t expansion_name_length(const char *text);
