#include "proxy/mask/secrets.h"

#include <string.h>
#include <strings.h>

bool secret_goes_to(const struct secret *secret, const struct host_target *target, bool secure)
{
    struct host_rules rules = {.allowed = secret->hosts};

    return (secure || secret->plaintext) &&
           host_rules_judge(&rules, target).outcome == HOST_ALLOWED;
}

bool secret_goes_to_path(const struct secret *secret, const char *path)
{
    size_t length = secret->path ? strlen(secret->path) : 0;

    return !length || (!strncmp(path, secret->path, length) &&
                       (!path[length] || path[length] == '/' || path[length - 1] == '/'));
}

static bool is_named(const char *name, size_t length, const char *wanted)
{
    return strlen(wanted) == length && !strncasecmp(name, wanted, length);
}

bool secret_goes_in_header(const struct secret *secret, const char *name, size_t length)
{
    VEC_EACH (header, &secret->headers)
        if (is_named(name, length, *header))
            return true;
    return secret->every_header || is_named(name, length, "Authorization");
}

const struct secret *secrets_next_for(const secret_list *secrets, const struct secret *previous,
                                      const struct host_target *target, bool secure)
{
    for (size_t i = previous ? (size_t)(previous - secrets->items) + 1 : 0; i < secrets->count; i++)
        if (secret_goes_to(&secrets->items[i], target, secure))
            return &secrets->items[i];
    return NULL;
}

const struct secret *secrets_find_variable(const secret_list *secrets, const char *name)
{
    VEC_EACH (secret, secrets)
        if (secret->whole && !strcmp(secret->name, name))
            return secret;
    return NULL;
}
