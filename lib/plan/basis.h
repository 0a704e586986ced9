/* What a plan took from its caller, kept to tell which later callers it fits. Private to lib/plan.
 */
#pragma once

#include "lib/base/map.h"
#include "lib/plan/plan.h"

struct plan_basis {
    const struct policy *policy;
    const struct recorder
        *recorder; /* has the variables that were read; NULL if the plan is not kept */
    const char *folder;
    const char *workspace;
    string_list environment;
    /*
     * These three also hold what earlier callers brought, newest first, since their commands may
     * still run: scripts and snapshots stay in view, and what a variable led to stays hidden.
     */
    string_list scripts;
    string_list snapshots; /* names in Claude Code's shell-snapshots */
    string_list known_variables;

    /* A review keeps the earlier list, and so fits no new call. See inner_repositories.c. */
    bool is_review;
    string_list inner_repositories;

    struct map entries;  /* for each text of `environment`, where that list has it */
    struct map governed; /* the names that the plan sets or unsets, whatever the caller has */
    long expires; /* by clock_now, if it rests on a program's answer or a file's age; else 0 */
};

/* `previous` may be NULL. */
struct plan_basis *basis_start(struct arena *arena, const struct policy *policy,
                               const struct caller *caller, const struct plan_basis *previous);

/* `inside` is the environment that the plan has made of the caller's. */
void basis_finish(struct plan_basis *basis, struct arena *arena, const string_list *inside);

/* The script's whole path, and the snapshot that the command starts by sourcing; or NULL. */
const char *basis_script_of(struct arena *arena, const struct caller *caller);
const char *basis_snapshot_of(struct arena *arena, const struct caller *caller);

/* Whether the plan could differ with this "NAME=VALUE" and without it. */
bool basis_turns_on(const struct plan_basis *basis, struct arena *arena, const char *entry);
