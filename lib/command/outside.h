/* Keeps what a sandbox has written from deciding what runs outside it. */
#pragma once

#include "lib/plan/plan.h"

struct outside {
    struct arena *arena;
    string_list projects;    /* the trees that this or another command could write */
    string_list environment; /* for the command */
};

/* `plan` is the widest sandbox that a command here could have had. */
void outside_prepare(struct outside *outside, struct arena *arena, const struct policy *policy,
                     const struct caller *caller, const struct plan *plan);

/* The absolute path of a program that the sandbox cannot have chosen, or NULL. */
const char *outside_find_program(const struct outside *outside, const char *name);

/* The caller's home, or NULL. Not from the scrubbed variables, as any source can scrub one. */
const char *outside_home(struct arena *arena, const struct policy *policy,
                         const struct caller *caller);
