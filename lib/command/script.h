/*
 * Finds the simple commands in a command string. It reads bash's grammar leniently: text that bash
 * would reject still yields its commands, as bash runs the lines before a mistake.
 */
#pragma once

#include "lib/base/arena.h"

#include <stdbool.h>

enum {
    SCRIPT_DEPTH_LIMIT = 40, /* of groups, substitutions and wrappers within each other */
};

struct word {
    const char *source; /* as written */
    const char *text;   /* without its quoting, but with each expansion as written */
    const char *value;  /* what bash makes of it, short of matching files; NULL if unknown */
    bool wild;          /* bash will match it against files */
    bool guessed;       /* the value takes a variable that was not given for empty */
};

typedef VEC(struct word) word_list;

enum redirection_kind {
    REDIRECT_READ,
    REDIRECT_WRITE,
    REDIRECT_DESCRIPTOR, /* 2>&1, >&- */
    REDIRECT_TEXT,       /* a here-document or here-string */
};

struct redirection {
    enum redirection_kind kind;
    const char *sign; /* with its descriptor: "2>>" */
    struct word target;
};

/* Has no words if it only assigns, or holds the redirections of a compound command. */
struct simple_command {
    word_list assignments;
    word_list words;
    VEC(struct redirection) redirections;
    const char *ending; /* "&&", "||", "|", "|&", "&", or ";" for all else */
    const char *folder; /* where it runs, going by the cd commands before it; NULL if unknown */
    bool reached;       /* it runs whatever the programs before it return */
    bool inner;         /* another command runs it, as in `nice X` or `sh -c X` */
    bool wraps;         /* it runs the inner commands that follow */
};

struct script {
    VEC(struct simple_command) commands; /* substitutions come before the command that has them */
    bool plain;   /* well-formed, and only simple commands joined by operators */
    bool sources; /* it reads other shell code, which may set any variable */
    bool tangled; /* past SCRIPT_DEPTH_LIMIT, or as costly: the list is incomplete */
};

#define SCRIPT_TILDE "~" /* the variable that gives the home where there is no HOME */

/* `folder` is where it starts, and may be NULL. `variables` are the "NAME=VALUE" to expand. */
void script_read(struct script *script, struct arena *arena, const char *text, const char *folder,
                 const string_list *variables);

/* The last part of the first word, or "" if there is none. */
const char *script_program(const struct simple_command *command);

/* The absolute path, with no "." or "..", that a name stands for in `folder`; NULL if unknown. */
const char *script_path(struct arena *arena, const char *folder, const char *name);

/* Whether a name is among those, separated by spaces, in `names`. */
bool script_is_one_of(const char *name, const char *names);
