/* Runs the system's own programs, with a clean environment, no input and a time limit. */
#pragma once

#include "lib/base/arena.h"
#include "lib/base/error.h"

#include <pwd.h>

/* A program's name or path, and its arguments. */
#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

struct tool_result {
    int status;         /* 128 + N after signal N; 127 if it could not be started */
    const char *output; /* stdout and stderr, without white space at the end */
};

/* Looks in the system's folders, never in the caller's PATH. NULL if it is not installed. */
const char *tool_find(struct arena *arena, const char *name);

/* With `as`, which takes root, the program has only that account's rights. */
struct tool_result tool_run(struct arena *arena, const struct passwd *as, const char *const *words);

/* The same, where any status but 0 is an error that quotes the output. */
bool tool_succeeds(struct arena *arena, const struct passwd *as, const char *const *words,
                   struct error *err);

/* Joins the lines of an output, for use in a message. */
const char *tool_one_line(struct arena *arena, const char *output);
