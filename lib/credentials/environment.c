#include "lib/credentials/environment.h"

#include "lib/credentials/names.h"
#include "lib/policy/import/claude.h"
#include "lib/policy/schema/layer.h"

#include <fnmatch.h>
#include <string.h>

#define DIGITS "0123456789"
#define LOWER_CASE "abcdefghijklmnopqrstuvwxyz"
#define TOKEN_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZ_-+=" LOWER_CASE DIGITS
/* These name a hidden file. The PAM module leaves them, so that the plan learns where it is. */
#define STORE_NAMES "GOOGLE_APPLICATION_CREDENTIALS AZURE_CLIENT_CERTIFICATE_PATH"
#define PROXY_NAMES "HTTP_PROXY HTTPS_PROXY ALL_PROXY FTP_PROXY"

enum {
    COMMON_LEAST = 6, /* a shorter value turns up in any text */
    WORD_MOST = 11,   /* of a plain word or number that may, such as "development" */
    TOKEN_LEAST = 16,
};

static const struct policy_text *find_match(const policy_list *patterns, const char *name)
{
    VEC_EACH (pattern, patterns)
        if (fnmatch(pattern->text, name, 0) == 0)
            return pattern;
    return NULL;
}

static const struct origin *find_denial(const struct policy *policy, const char *name)
{
    VEC_EACH (denied, &policy->denied_variables)
        if (!strcmp(denied->text, name))
            return &denied->origin;
    const struct policy_text *pattern = find_match(&policy->scrub, name);
    return pattern ? &pattern->origin : NULL;
}

static const struct origin *find_mask(const struct policy *policy, const char *name)
{
    VEC_EACH (mask, &policy->masked_variables)
        if (!strcmp(mask->target, name))
            return &mask->origin;
    return NULL;
}

bool credentials_denies_variable(const struct policy *policy, const char *name)
{
    return find_denial(policy, name) != NULL;
}

bool credentials_masks_variable(const struct policy *policy, const char *name)
{
    return find_mask(policy, name) != NULL;
}

static bool is_listed(const struct policy *policy, const char *name)
{
    return find_denial(policy, name) || find_mask(policy, name);
}

enum credential_fate credentials_fate(const struct policy *policy, const char *name,
                                      const char *value)
{
    enum credential_fate fate = FATE_KEPT;

    if (policy->default_credentials.on)
        fate = credential_word_is(name, strlen(name), STORE_NAMES)
                   ? FATE_REMOVED
                   : credential_default_fate(name, value);
    if (fate != FATE_KEPT && find_match(&policy->passed_variables, name))
        fate = FATE_KEPT;
    if (fate == FATE_REMOVED || find_denial(policy, name) || (*value && find_mask(policy, name)))
        return FATE_REMOVED;
    if (!policy->scrub_all.on)
        return fate;
    if (credential_name_is_index(name) && strstr(value, "://"))
        return FATE_STRIPPED;
    return credential_looks_secret(name, strlen(name), value) ? FATE_REMOVED : fate;
}

static const char *name_of(struct arena *arena, const char *entry)
{
    return arena_strndup(arena, entry, strcspn(entry, "="));
}

static const char *value_of(const char *entry)
{
    const char *sign = strchr(entry, '=');

    return sign ? sign + 1 : "";
}

static enum credential_fate fate_of(struct arena *arena, const struct policy *policy,
                                    const char *entry)
{
    const char *name = name_of(arena, entry);
    enum credential_fate fate = credentials_fate(policy, name, value_of(entry));

    /* The sandbox sets these anew, and a person's excluded command needs its proxy's password. */
    if (fate != FATE_KEPT && !policy->login_account && !is_listed(policy, name) &&
        credential_word_is(name, strlen(name), PROXY_NAMES))
        return FATE_KEPT;
    return fate;
}

string_list credentials_scrub(struct arena *arena, const struct policy *policy,
                              const string_list *environment)
{
    string_list kept = {0};

    VEC_EACH (entry, environment) {
        enum credential_fate fate = fate_of(arena, policy, *entry);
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

const char *credentials_explain(struct arena *arena, const struct policy *policy, const char *name,
                                const char *value)
{
    const struct origin *denial = find_denial(policy, name);
    const struct origin *mask = find_mask(policy, name);

    if (denial)
        return arena_printf(arena, "%s is unset here, as the policy denies it (%s)", name,
                            denial->source);
    if (mask)
        return arena_printf(arena,
                            "%s is unset here, as its mask (%s) got no value that it can use; set "
                            "it in the environment that starts sbxsh",
                            name, mask->source);
    if (policy->scrub_all.on && credential_looks_secret(name, strlen(name), value))
        return arena_printf(arena, "%s is unset here, as " SCRUB_VARIABLE " removes it (%s)", name,
                            policy->scrub_all.origin.source);
    return arena_printf(arena,
                        "%s is unset here, as it looks like a secret (credentials.defaults); %sadd "
                        "it to credentials.pass, or mask it in credentials.envVars",
                        name, policy->narrow_only ? "ask an admin to " : "");
}

bool credentials_value_is_common(const char *value)
{
    size_t length = strlen(value);

    return length < COMMON_LEAST || (length <= WORD_MOST && (strspn(value, LOWER_CASE) == length ||
                                                             strspn(value, DIGITS) == length));
}

string_list credentials_secret_values(struct arena *arena, const struct policy *policy,
                                      const string_list *environment)
{
    string_list values = {0};
    size_t length;

    VEC_EACH (entry, environment) {
        enum credential_fate fate = fate_of(arena, policy, *entry);
        const char *value = value_of(*entry);
        if (fate == FATE_KEPT)
            continue;
        /* DB_PASSWORD=test must not take the word out of "npm test". */
        bool listed = is_listed(policy, name_of(arena, *entry));
        if (fate == FATE_REMOVED && *value)
            VEC_PUSH(arena, &values,
                     listed || !credentials_value_is_common(value) ? value : *entry);
        while ((value = credential_find_url_password(value, &length))) {
            const char *password = arena_strndup(arena, value, length);
            VEC_PUSH(arena, &values,
                     credentials_value_is_common(password) ? arena_printf(arena, ":%s@", password)
                                                           : password);
        }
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
        const char *name = name_of(arena, *entry);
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
