/*
 * Callers' environments differ in a few variables that mean nothing to the plan, such as
 * SSH_CONNECTION. So a call gets the environment that was planned, with just those exchanged.
 */
#include "lib/plan/call.h"

#include "lib/base/clock.h"
#include "lib/base/variables.h"
#include "lib/plan/basis.h"

#include <string.h>

/* How a caller's environment differs from the one that the plan was made for. */
struct difference {
    string_list added;
    string_list removed;
};

static struct difference compare(const struct plan_basis *basis, struct arena *arena,
                                 const string_list *environment)
{
    const string_list *planned = &basis->environment;
    bool *present = arena_alloc(arena, planned->count + 1);
    struct difference difference = {0};

    for (size_t i = 0; i < environment->count; i++) {
        const char *entry = environment->items[i];
        const char *const *same = i < planned->count && !strcmp(entry, planned->items[i])
                                      ? &planned->items[i]
                                      : map_get(&basis->entries, entry);
        if (same)
            present[same - planned->items] = true;
        else
            VEC_PUSH(arena, &difference.added, entry);
    }
    for (size_t i = 0; i < planned->count; i++)
        if (!present[i])
            VEC_PUSH(arena, &difference.removed, planned->items[i]);
    return difference;
}

static bool turns_on_any(const struct plan_basis *basis, struct arena *arena,
                         const string_list *entries)
{
    VEC_EACH (entry, entries)
        if (basis_turns_on(basis, arena, *entry))
            return true;
    return false;
}

static bool is_same(const char *one, const char *other)
{
    return one && other ? !strcmp(one, other) : one == other;
}

static bool shows(const string_list *shown, const char *wanted)
{
    return !wanted || string_list_has(shown, wanted);
}

bool plan_fits(const struct plan *plan, const struct caller *caller)
{
    const struct plan_basis *basis = plan->basis;
    struct arena scratch = {0};

    if (!basis || !basis->recorder || (basis->expires && clock_now() >= basis->expires) ||
        (basis->is_review && !caller->reviews) || !is_same(basis->folder, caller->folder) ||
        !is_same(basis->workspace, caller->workspace))
        return false;
    struct difference difference = compare(basis, &scratch, &caller->environment);
    bool fits = shows(&basis->scripts, basis_script_of(&scratch, caller)) &&
                shows(&basis->snapshots, basis_snapshot_of(&scratch, caller)) &&
                !turns_on_any(basis, &scratch, &difference.added) &&
                !turns_on_any(basis, &scratch, &difference.removed);
    arena_free(&scratch);
    return fits;
}

/* A shell with no command text may run anything. */
static bool may_say(const struct caller *caller, const char *word)
{
    return !caller->command || strstr(caller->command, word);
}

static bool is_due(const struct plan_hint *hint, const struct caller *caller)
{
    switch (hint->occasion) {
    case HINT_ALWAYS:
        break;
    case HINT_WITHOUT_TEXT:
        return !caller->command;
    case HINT_ON_GIT:
        return may_say(caller, "git");
    case HINT_ON_GIT_REMOTE:
        return may_say(caller, "git") && (may_say(caller, "fetch") || may_say(caller, "pull") ||
                                          may_say(caller, "push") || may_say(caller, "clone"));
    }
    return true;
}

struct call_plan plan_call(struct arena *arena, const struct plan *plan,
                           const struct caller *caller)
{
    const struct plan_basis *basis = plan->basis;
    struct difference difference = compare(basis, arena, &caller->environment);
    struct call_plan call = {.folder = plan->folder};
    struct map removed = {0};

    VEC_EACH (entry, &difference.removed)
        map_put(&removed, arena, *entry, entry);
    VEC_EACH (entry, &plan->environment)
        if (!map_get(&removed, *entry) || map_get(&basis->governed, variables_name(arena, *entry)))
            VEC_PUSH(arena, &call.environment, *entry);
    VEC_EACH (entry, &difference.added)
        if (!map_get(&basis->governed, variables_name(arena, *entry)))
            VEC_PUSH(arena, &call.environment, *entry);
    VEC_EACH (hint, &plan->hints)
        if (is_due(hint, caller))
            VEC_PUSH(arena, &call.hints, *hint);
    return call;
}
