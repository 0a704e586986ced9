/* Runs a program that policy names, outside the sandbox, for what it prints. */
#pragma once

#include "lib/base/arena.h"
#include "lib/base/error.h"

#include <sys/stat.h>
#include <sys/types.h>

struct program {
    pid_t pid;
    int ended;  /* readable once it has ended; -1 while none runs */
    int output; /* does not block */
};

/*
 * Refuses a program that anyone but root and this user could change. It runs in "/", in a process
 * session of its own, with a fixed PATH and LANG besides `variables`.
 */
bool program_start(struct program *program, struct arena *arena, const string_list *argv,
                   const string_list *variables, const char *input, struct error *err);

/* Whom root runs one as, with no further group. Zeroed, it stands for this process's own user. */
struct program_user {
    uid_t uid;
    gid_t gid;
};

bool program_start_as(struct program *program, struct arena *arena, struct program_user user,
                      const string_list *argv, const string_list *variables, const char *input,
                      struct error *err);

/* Ends it with its process group, if one runs. Fails unless it had exited with status 0. */
bool program_finish(struct program *program, struct error *err);

/* Judges one part of a path that exists. `has_entry` says that a part below it does too. */
typedef bool program_step_check(const char *path, const struct stat *info, bool has_entry,
                                struct error *err);

/* Applies the check to the file, to each link on the way, and to the folders above all those. */
bool program_check_way(struct arena *arena, const char *path, program_step_check *check,
                       struct error *err);

/* Fails if anyone but root and this user could change what the path leads to, or make it. */
bool program_check_path(struct arena *arena, const char *path, struct error *err);

/* The absolute paths in the arguments, also within an option or a line for a shell. No devices. */
string_list program_paths(struct arena *arena, const string_list *argv);
