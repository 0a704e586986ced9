#include "lib/credentials/environment.h"

#include "lib/credentials/variables.h"
#include "lib/policy/layer.h"

#include <fnmatch.h>
#include <string.h>

#define DIGITS "0123456789"
#define TOKEN_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz_-+=" DIGITS

enum {
    TOKEN_LEAST = 16
};

enum fate {
    FATE_KEPT,
    FATE_STRIPPED, /* of the user info in its URLs */
    FATE_REMOVED,
};

bool credentials_denies_variable(const struct policy *policy, const char *name)
{
    VEC_EACH (denied, &policy->denied_variables)
        if (!strcmp(denied->text, name))
            return true;
    VEC_EACH (pattern, &policy->scrub)
        if (fnmatch(pattern->text, name, 0) == 0)
            return true;
    return false;
}

bool credentials_masks_variable(const struct policy *policy, const char *name)
{
    VEC_EACH (mask, &policy->masked_variables)
        if (!strcmp(mask->target, name))
            return true;
    return false;
}

static const char *value_of(const char *entry)
{
    const char *sign = strchr(entry, '=');

    return sign ? sign + 1 : "";
}

static enum fate fate_of(struct arena *arena, const struct policy *policy, const char *entry)
{
    size_t length = strcspn(entry, "=");
    const char *name = arena_strndup(arena, entry, length);
    const char *value = value_of(entry);
    bool defaults = policy->default_credentials.on;
    /* Elsewhere DATABASE_URL is as likely to be a development server's, and needed. */
    bool scrubs_urls = policy->scrub_all.on || (defaults && policy->login_account);

    if ((defaults && credential_name_is_built_in(name, length)) ||
        credentials_denies_variable(policy, name) ||
        (*value && credentials_masks_variable(policy, name)))
        return FATE_REMOVED;
    if (scrubs_urls && credential_name_is_index(name, length) && strstr(value, "://"))
        return FATE_STRIPPED;
    if (policy->scrub_all.on && credential_looks_secret(name, length, value))
        return FATE_REMOVED;
    /* git would refuse to run with one of these missing. */
    if (!defaults || !policy->login_account || !credential_has_url_password(value))
        return FATE_KEPT;
    return fnmatch("GIT_CONFIG_*", name, 0) == 0 ? FATE_STRIPPED : FATE_REMOVED;
}

string_list credentials_scrub(struct arena *arena, const struct policy *policy,
                              const string_list *environment)
{
    string_list kept = {0};

    VEC_EACH (entry, environment) {
        enum fate fate = fate_of(arena, policy, *entry);
        if (fate == FATE_KEPT) {
            VEC_PUSH(arena, &kept, *entry);
        } else if (fate == FATE_STRIPPED) {
            char *copy = arena_strdup(arena, *entry);
            credential_strip_user_info(copy, copy);
            VEC_PUSH(arena, &kept, copy);
        }
    }
    return kept;
}

string_list credentials_secret_values(struct arena *arena, const struct policy *policy,
                                      const string_list *environment)
{
    string_list values = {0};
    size_t length;

    VEC_EACH (entry, environment) {
        enum fate fate = fate_of(arena, policy, *entry);
        const char *value = value_of(*entry);
        if (fate == FATE_REMOVED && *value)
            VEC_PUSH(arena, &values, value);
        while (fate != FATE_KEPT && (value = credential_find_url_password(value, &length)))
            VEC_PUSH(arena, &values, arena_strndup(arena, value, length));
    }
    return values;
}

/* One word that can be no option, path or host, so that hiding it hides nothing of a command. */
static bool is_opaque(const char *value)
{
    size_t length = strspn(value, TOKEN_CHARACTERS);

    return !value[length] && length >= TOKEN_LEAST && value[0] != '-' && strpbrk(value, DIGITS);
}

static policy_list unbound_entries(struct arena *arena, const policy_list *entries)
{
    policy_list kept = {0};

    VEC_EACH (entry, entries)
        if (!entry->origin.bound)
            VEC_PUSH(arena, &kept, *entry);
    return kept;
}

const char *credentials_obscuring(struct arena *arena, const struct policy *policy,
                                  const string_list *environment, const char *text)
{
    struct policy trusted = *policy;

    trusted.denied_variables = unbound_entries(arena, &policy->denied_variables);
    trusted.scrub = unbound_entries(arena, &policy->scrub);
    trusted.scrub_all.on &= !scope_is_project(policy->scrub_all.origin.scope);
    VEC_EACH (entry, environment) {
        const char *name = arena_strndup(arena, *entry, strcspn(*entry, "="));
        bool chosen = policy->login_account || !strcmp(name, "PWD") || !strcmp(name, "OLDPWD");
        if (!chosen && fate_of(arena, &trusted, *entry) != FATE_KEPT)
            continue;
        string_list values = credentials_secret_values(arena, policy, &(string_list){entry, 1, 1});
        VEC_EACH (value, &values)
            if (strcasestr(text, *value) && !is_opaque(*value))
                return name;
    }
    return NULL;
}
