/* The command line that sbxctl wrap is to run, and the harnesses that it may start. */
#pragma once

#include "lib/base/arena.h"
#include "lib/base/error.h"

/* One simple command of the command line, or of a shell's -c string in it. */
struct launch_step {
    string_list assignments;
    string_list words;  /* at least one, unless it only assigns */
    const char *folder; /* where it runs */
    bool passes_on;     /* like nice or env: the next step is what followed its words */
    bool ends_argv;     /* its words are the last ones of argv, so wrap can add to them */
};

struct launch {
    struct arena *arena;
    string_list argv;
    VEC(struct launch_step) steps;
    string_list variables; /* "NAME=VALUE": what wrap sets, and nothing may set otherwise */
    const char *sbxsh;     /* the program's path */
    const char *folder;    /* the current one */
};

/* Where a step names a harness. A launcher may also start one that it does not name. */
struct mention {
    const struct launch_step *step;
    bool found;
    string_list arguments; /* the words that follow, which an unknown launcher may pass on */
    /* How many of the step's words start the harness, as 2 for "npx PACKAGE"; 0 if unknown. */
    size_t start;
};

/* A word with which commands would run in a process that wrap has not set up. */
struct detour {
    const char *word; /* an option, or a subcommand */
    const char *why;  /* completes "its commands would run ..." */
};

struct harness {
    const char *title;
    const char *program;
    const char *package;          /* on npm */
    const struct detour *detours; /* ends with a NULL word */
    /* Options whose value may look like a subcommand: those with one, and those with a list. */
    const char *valued, *listing;
    /* Checks and sets up the rest. Also called for a launcher that does not name the harness. */
    bool (*prepare)(struct launch *launch, const struct mention *mention, struct error *err);
};

extern const struct harness harness_claude, harness_codex, harness_copilot;

/* Fills in steps from argv. */
bool launch_read(struct launch *launch, struct error *err);

struct mention launch_find(const struct launch *launch, const struct launch_step *step,
                           const struct harness *harness);

/* Where the harness's arguments begin in argv, or 0 if wrap cannot add one. */
size_t launch_position(const struct launch *launch, const struct mention *mention);

/*
 * Runs the harness with other arguments, which are shell code. Returns the rest of the first line
 * of its output that begins with `lead`, or NULL.
 */
const char *launch_ask(const struct launch *launch, const struct harness *harness,
                       const struct mention *mention, const char *arguments, const char *lead);

/* Refuses what would lose wrap's variables, in the step's assignments and first `count` words. */
bool launch_check_launcher(const struct launch *launch, const struct launch_step *step,
                           size_t count, struct error *err);

/* Refuses the harness's detours, and a launcher before it that would lose wrap's variables. */
bool launch_check(const struct launch *launch, const struct harness *harness,
                  const struct mention *mention, struct error *err);

/* Where the last "OPTION" or "OPTION=VALUE" stands before any "--", or NULL. */
const char **launch_option(const string_list *arguments, const char *option);

/* The value of that option: "" if it has none, and NULL if the option is absent. */
const char *launch_value(const string_list *arguments, const char *option);

/* Whether `name` may be the subcommand, as a word after an unknown option may. */
bool launch_subcommand(const struct harness *harness, const string_list *arguments,
                       const char *name);

/* Whether giving a variable this value would take commands out of sbxsh, or change their policy. */
bool launch_undone_by(const struct launch *launch, const char *name, const char *value);

/* The folder that `variable` names, or else the home or `usual` in it. NULL if neither is set. */
const char *launch_home(const struct launch *launch, const char *variable, const char *usual);
