#include "lib/plan/basis.h"

#include "lib/base/path.h"
#include "lib/base/variables.h"
#include "lib/credentials/environment.h"
#include "lib/fs/recorder.h"
#include "lib/plan/harnesses.h"
#include "lib/plan/stores.h"

#include <string.h>

/* Of what earlier callers brought. */
enum {
    SHOWN_LIMIT = 32,
    VARIABLE_LIMIT = 1024,
};

const char *basis_script_of(struct arena *arena, const struct caller *caller)
{
    return caller->script ? path_join(arena, caller->folder, caller->script) : NULL;
}

const char *basis_snapshot_of(struct arena *arena, const struct caller *caller)
{
    const char *sourced = caller->command ? strstr(caller->command, "source ") : NULL;
    const char *name = sourced ? strstr(sourced, "/shell-snapshots/") : NULL;

    if (!name)
        return NULL;
    name += strlen("/shell-snapshots/");
    return arena_strndup(arena, name, strspn(name, HARNESS_NAME_LETTERS "."));
}

bool basis_turns_on(const struct plan_basis *basis, struct arena *arena, const char *entry)
{
    const char *name = variables_name(arena, entry);
    const char *value = entry + strlen(name) + (entry[strlen(name)] == '=');

    return !basis->recorder || recorder_has_variable(basis->recorder, arena, name, value) ||
           credentials_fate(basis->policy, name, value) != FATE_KEPT || stores_follow(name);
}

static string_list with_earlier(struct arena *arena, const char *newest, const string_list *earlier)
{
    string_list all = {0};

    if (newest)
        VEC_PUSH(arena, &all, newest);
    VEC_EACH (each, earlier)
        if (all.count < SHOWN_LIMIT && !string_list_has(&all, *each))
            VEC_PUSH(arena, &all, arena_strdup(arena, *each));
    return all;
}

static void know_earlier_variables(struct plan_basis *basis, struct arena *arena,
                                   const struct plan_basis *previous)
{
    size_t most = basis->known_variables.count + VARIABLE_LIMIT;

    VEC_EACH (entry, &previous->known_variables)
        if (basis->known_variables.count < most && !map_get(&basis->entries, *entry) &&
            basis_turns_on(previous, arena, *entry))
            VEC_PUSH(arena, &basis->known_variables, arena_strdup(arena, *entry));
}

struct plan_basis *basis_start(struct arena *arena, const struct policy *policy,
                               const struct caller *caller, const struct plan_basis *previous)
{
    struct plan_basis *basis = arena_alloc(arena, sizeof(*basis));
    const struct plan_basis *earlier = previous ?: &(struct plan_basis){0};

    *basis = (struct plan_basis){
        .policy = policy,
        .recorder = caller->recorder && caller->recorder->keeps ? caller->recorder : NULL,
        .folder = caller->folder,
        .workspace = caller->workspace,
        .scripts = with_earlier(arena, basis_script_of(arena, caller), &earlier->scripts),
        .snapshots = with_earlier(arena, basis_snapshot_of(arena, caller), &earlier->snapshots)};
    VEC_EACH (entry, &caller->environment) {
        VEC_PUSH(arena, &basis->environment, *entry);
        VEC_PUSH(arena, &basis->known_variables, *entry);
    }
    VEC_EACH (entry, &basis->environment)
        map_put(&basis->entries, arena, *entry, entry);
    know_earlier_variables(basis, arena, earlier);
    basis->is_review = caller->reviews && previous;
    if (basis->is_review)
        basis->inner_repositories = string_list_copy(arena, &earlier->inner_repositories);
    return basis;
}

void basis_finish(struct plan_basis *basis, struct arena *arena, const string_list *inside)
{
    VEC_EACH (entry, inside) {
        const char *const *callers = map_get(&basis->entries, *entry);
        /* A text that the plan made is its own, even where the caller's reads the same. */
        if (!callers || *callers != *entry)
            map_add(&basis->governed, arena, variables_name(arena, *entry));
    }
}
