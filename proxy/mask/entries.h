/* Fills the table of secrets from the policy's masks and the given values. */
#pragma once

#include "proxy/mask/values.h"
#include "proxy/proxy.h"

/* What a command is to see in the place of a value. */
struct mask_answer {
    enum proxy_value kind;
    const char *name;
    const char *text; /* NULL if it is denied */
};

typedef VEC(struct mask_answer) mask_answers;

/* Tells of fallbacks by notices. Fails where an entry says that the command must not run. */
bool mask_entries(struct proxy *proxy, const given_values *values, const char *seed,
                  mask_answers *answers, struct error *err);
