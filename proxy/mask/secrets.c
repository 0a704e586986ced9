#include "proxy/mask/secrets.h"

#include <string.h>
#include <strings.h>

bool secret_has_host(const struct secret *secret, const struct host_target *target)
{
    struct host_rules rules = {.allowed = secret->hosts};

    return !secret->indistinct && host_rules_judge(&rules, target).outcome == HOST_ALLOWED;
}

bool secret_goes_to(const struct secret *secret, const struct host_target *target, bool secure)
{
    return !secret->withdrawn && (secure || secret->plaintext) && secret_has_host(secret, target);
}

bool secret_is_meant_for(const struct secret *secret, const struct host_target *target)
{
    struct host_target usual = *target;

    usual.port = HTTPS_PORT;
    return secret_has_host(secret, target) || secret_has_host(secret, &usual);
}

bool secret_goes_to_path(const struct secret *secret, const char *path)
{
    size_t length = secret->path ? strlen(secret->path) : 0;

    return !length || (!strncmp(path, secret->path, length) &&
                       (!path[length] || path[length] == '/' || path[length - 1] == '/'));
}

bool secret_goes_in_header(const struct secret *secret, const char *name)
{
    VEC_EACH (header, &secret->headers)
        if (!strcasecmp(name, *header))
            return true;
    return secret->every_header || !strcasecmp(name, "Authorization");
}

const struct secret *secrets_find_variable(const secret_list *secrets, const char *name,
                                           unsigned variant)
{
    const struct secret *found = NULL;

    VEC_EACH (secret, secrets)
        if (secret->whole && !secret->withdrawn && secret->variant <= variant &&
            (!found || secret->variant > found->variant) && !strcmp(secret->name, name))
            found = secret;
    return found;
}
