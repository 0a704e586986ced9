/* The real values that the proxy holds, and where each may go. */
#pragma once

#include "lib/host/host_rules.h"

struct secret {
    const char *name;        /* for the audit and for messages: the variable, or the file's path */
    const char *placeholder; /* never empty; one may lie inside another, so match the longest */
    const char *slot;     /* names its place in the variable or file, and so outlasts its value */
    const char *value;    /* never empty; may hold line ends, which no header can take */
    const char *prefix;   /* what shows of its token before it, such as "github_pat_"; or NULL */
    const char *source;   /* of the entry: "/etc/sbxsh/policy.conf:12" */
    host_rule_list hosts; /* with ports filled in where the entry's rule implies one */
    const char *path;     /* if set, only this path and those below it get the value */
    bool every_header;    /* else only Authorization and `headers` */
    string_list headers;  /* in any case */
    bool body;
    bool plaintext;   /* it may also go over plain HTTP */
    bool roots;       /* from root's store: the account must never learn it */
    bool accounts;    /* an enrolled account has given the value, and so could choose it */
    bool indistinct;  /* it can't be told from data, so it goes nowhere */
    bool whole;       /* `name` is a variable, and the placeholder is all that it holds inside */
    unsigned variant; /* which of the values that callers have had for the variable */
    bool alias;       /* an earlier placeholder for the value of another secret */
    bool withdrawn;   /* it is sent no more, but its hosts may still send it back */
    bool lapsed; /* withdrawn, and only there to say that its entry's command has no value now */
};

typedef VEC(struct secret) secret_list;

/* Whether the target is one of its hosts, withdrawn or not. */
bool secret_has_host(const struct secret *secret, const struct host_target *target);

/* Whether the target is one of its hosts, or is so on the port of HTTPS. */
bool secret_is_meant_for(const struct secret *secret, const struct host_target *target);

/* Whether the value may be sent to `target`, over TLS or (`secure` false) plain HTTP. */
bool secret_goes_to(const struct secret *secret, const struct host_target *target, bool secure);

/* `path` is normalised, and has no query. */
bool secret_goes_to_path(const struct secret *secret, const char *path);

/* The name may hold any bytes. */
bool secret_goes_in_header(const struct secret *secret, const char *name);

/* The secret that stands for the whole of this variable, in that variant or the nearest before it;
 * or NULL. */
const struct secret *secrets_find_variable(const secret_list *secrets, const char *name,
                                           unsigned variant);
