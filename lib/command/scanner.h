/* What the files that read a script share. */
#pragma once

#include "lib/command/script.h"

#define NAME_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_"
#define WORD_ENDS " \t\n|&;()<>"

/* Of the whole string, with the strings that its commands run. */
struct scan {
    struct script *script;
    struct arena *arena;
    const char *whole;
    const string_list *variables;
    string_list steady, unsteady; /* names that the string leaves alone, and that it may set */
    size_t fuel;                  /* bounds the work, as some text is read more than once */
    unsigned depth;
    bool stops_on_error; /* set -e */
    bool adrift;         /* it may have ended by now, or be in another folder */
};

struct document {
    const char *delimiter;
    bool expands, indented;
};

struct scanner {
    struct scan *scan;
    const char *at;
    const char *folder;
    bool reached, inner;
    VEC(struct document) documents; /* whose bodies follow the next line end */
};

/* Both return false, with the scanner at the end of its text, once the script is tangled. */
bool scanner_spend(struct scanner *scanner, size_t cost);
bool scanner_descend(struct scanner *scanner); /* if true, the caller lowers the depth again */

/* Notes that the script is not plain. */
void scanner_doubt(const struct scanner *scanner);

/* A scanner for other text at the same place in the script. */
struct scanner scanner_for(const struct scanner *outer, const char *text);

/* Reads commands up to and with `closer`: ")", "}", "fi", "done", "esac", or NULL for the end. */
void grammar_read_list(struct scanner *scanner, const char *closer);

/* The same for ")", in a shell of its own. */
void grammar_read_subshell(struct scanner *scanner);

/* Returns false where no word starts. */
bool word_read(struct scanner *scanner, struct word *word);

/* At "((": reads an arithmetic expression, unless these are two subshells. */
bool word_read_arithmetic(struct scanner *scanner);

/* Reads the substitutions in text that is otherwise data. */
void word_read_expansions(const struct scanner *outer, const char *text);

/* NULL if unknown. Sets `guessed` and returns "" for a variable that was not given. */
const char *values_lookup(struct scanner *scanner, const char *name, bool *guessed);

/* Adds a command and those that it runs. Returns whether it can be counted on to succeed. */
bool effects_add(struct scanner *scanner, const struct simple_command *command);

/* Adds only those that it runs. */
void wrappers_add_inner(struct scanner *scanner, const struct simple_command *command);
