#include "lib/policy/merge/lint.h"

#include "lib/host/host_pattern.h"
#include "lib/policy/merge/lint_git.h"
#include "lib/policy/schema/field.h"

#include <string.h>

struct adviser {
    struct arena *arena;
    const struct policy *policy;
    policy_remarks remarks;
};

static void advise(struct adviser *adviser, const struct origin *origin, const char *key,
                   const char *value, const char *text)
{
    VEC_PUSH(adviser->arena, &adviser->remarks,
             (struct policy_remark){.origin = *origin,
                                    .key = key,
                                    .value = arena_printf(adviser->arena, "\"%s\"", value),
                                    .text = text});
}

/* Why no request can go to the host, or NULL. */
static const char *out_of_reach(struct adviser *adviser, const char *host)
{
    const struct policy *policy = adviser->policy;
    const struct policy_text *denial = NULL;
    struct arena scratch = {0};
    bool allowed = false;

    VEC_EACH (entry, &policy->denied_domains)
        if (!denial && host_text_covers(&scratch, entry->text, host))
            denial = entry;
    VEC_EACH (entry, &policy->allowed_domains)
        allowed = allowed || host_text_overlaps(&scratch, entry->text, host);
    arena_free(&scratch);
    if (denial)
        return arena_printf(adviser->arena,
                            "can never match: network.deniedDomains has \"%s\" (%s)", denial->text,
                            denial->origin.source);
    return allowed ? NULL : "can never match unless network.allowedDomains allows that host too";
}

static void advise_on_masks(struct adviser *adviser, const policy_masks *masks, const char *key)
{
    const struct policy *policy = adviser->policy;

    VEC_EACH (mask, masks) {
        VEC_EACH (host, &mask->inject_hosts) {
            const char *why = out_of_reach(adviser, *host);
            if (why)
                advise(adviser, &mask->origin,
                       arena_printf(adviser->arena, "injectHosts of %s:", mask->target), *host,
                       why);
        }
        if (!policy->tls_terminate.on && !policy->plaintext_inject.on)
            advise(adviser, &mask->origin, key, mask->target,
                   "is masked, but no request gets the real value unless network.tlsTerminate is "
                   "set");
    }
}

/* Such a path is valid, and names a file that nobody has. */
static const char *oddity_of(const char *path)
{
    if (path[0] == '$')
        return "is taken as it stands: variables are not expanded; write ~/ for the home";
    if (path[0] == ' ' || path[strlen(path) - 1] == ' ')
        return "is taken with the space at its start or end";
    return strchr(path, '\\') ? "is taken with its backslash; write / between names" : NULL;
}

static void advise_on_paths(struct adviser *adviser)
{
    const struct key *key;

    for (size_t i = 0; (key = key_at(i)); i++) {
        if (!key->stored || key->shape != SHAPE_LIST || key->form != FORM_PATH)
            continue;
        for (size_t index = 0; index < field_count(adviser->policy, key); index++) {
            struct setting entry = field_at(adviser->policy, key, index);
            if (oddity_of(entry.text))
                advise(adviser, &entry.origin, key_label(key), entry.text, oddity_of(entry.text));
        }
    }
}

policy_remarks policy_advise(struct arena *arena, const struct policy *policy)
{
    struct adviser adviser = {arena, policy, policy_advise_on_git(arena, policy)};

    advise_on_paths(&adviser);
    advise_on_masks(&adviser, &policy->masked_variables, "credentials.envVars");
    advise_on_masks(&adviser, &policy->masked_files, "credentials.files");
    VEC_EACH (entry, &policy->requests) {
        const char *why = out_of_reach(&adviser, entry->host);
        if (why && !entry->exclusive_to)
            advise(&adviser, &entry->origin, "network.requests for", entry->host, why);
    }
    VEC_EACH (entry, &policy->excluded_commands)
        if (!strpbrk(entry->text, " *"))
            advise(&adviser, &entry->origin, "excludedCommands", entry->text,
                   arena_printf(arena, "matches it only with no arguments; did you mean \"%s *\"?",
                                entry->text));
    return adviser.remarks;
}
