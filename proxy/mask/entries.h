/* Fills the table of secrets from the policy's masks and the given values. */
#pragma once

#include "proxy/proxy.h"

/* What a command is to see in the place of a value. */
struct mask_answer {
    enum proxy_value kind;
    const char *name;
    const char *text; /* NULL if it is denied */
};

struct masks {
    VEC(struct mask_answer) answers;
    string_list warnings;
    const char *refusal; /* why no command may run, or NULL */
    bool is_incomplete;  /* an answer waits for the first run of its command */
};

/*
 * Adds to proxy->secrets. A process keeps the variables that it began with, so each value that a
 * caller has had keeps a placeholder of its own; `seen` remembers them from call to call, in the
 * proxy's arena. All other values change behind their placeholders, which come from `earlier`.
 */
struct masks mask_entries(struct proxy *proxy, const char *seed, const secret_list *earlier,
                          given_values *seen);

/* Adds to proxy->secrets, to be searched for at its mask's hosts, each of `known` that it lacks. */
void mask_earlier_values(struct proxy *proxy, const char *seed, const secret_list *known);
