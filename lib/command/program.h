/* What commands.deny and commands.ask say about a program that starts, by its real arguments. */
#pragma once

#include "lib/policy/policy.h"

struct program_call {
    const char *path; /* of the file that runs, or "" if that is not known */
    string_list arguments;
    const char *name;        /* that the kernel has given the process, or NULL */
    const char *script_path; /* of the real file behind program_script, or NULL */
};

/* The place among the arguments of the script that it runs, or 0. */
size_t program_script(const struct program_call *program);

/*
 * The lines that a pattern is tried on: the arguments under each name that the program goes by, a
 * script's without its interpreter, and git's without its global options.
 */
string_list program_spellings(struct arena *arena, const struct program_call *program);

/* Whether it goes by one of these names, which spaces separate. */
bool program_is_one_of(const struct program_call *program, const char *names);

struct shell_use {
    bool is_shell;
    const char *command; /* the string of -c, or NULL */
    bool reads_input;    /* it has neither that nor a script */
};

struct shell_use program_as_shell(const struct program_call *program);

/* sbxsh's own rules, as plain texts for program_match. Those from a harness's files are left out.
 */
string_list program_rules(struct arena *arena, const struct policy *policy);

struct program_match {
    const char *reason; /* NULL if no rule matches */
    const char *line;   /* the spelling that matched */
    bool asks;
};

/* `approvals` are patterns for the lines that need not be asked about again. */
struct program_match program_match(struct arena *arena, const string_list *rules,
                                   const struct program_call *program,
                                   const string_list *approvals);

/*
 * The approvals that a yes to a command string gives: a pattern for each of its commands that
 * commands.ask matches, with "*" for a word that is known only as it runs.
 */
string_list program_approvals(struct arena *arena, const struct policy *policy, const char *text,
                              const string_list *variables);
