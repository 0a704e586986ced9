/* Works out the policy, the rules and the secrets from what the daemon and the shell have sent. */
#pragma once

#include "proxy/mask/entries.h"
#include "proxy/mask/lingering.h"
#include "proxy/mask/trust.h"

/* A PROXY_POLICY and the values that followed it. */
struct batch {
    struct arena arena;
    const char *policy; /* encoded; NULL while there is none */
    given_values values;
    size_t value_bytes;
};

struct settlement {
    struct batch daemon; /* has no policy when standalone */
    struct batch shell;
    const char *seed; /* NULL while no command has a placeholder */
    bool is_serving;  /* it has had listeners */

    /* These carry over from one generation to the next. */
    struct trust trust;
    given_values seen;
    struct lingering lingering;
    bool has_roots;      /* it has held a secret of root's, which hosts may send back ever after */
    const char *parents; /* the settings that proxy->upstream was made of */

    struct masks masks; /* of the current generation */
};

/* Only a proxy that has clients can send a value or get one back, so no command waits for this. */
bool settle_wants_ledger(const struct settlement *settlement, const struct proxy *proxy);

/* Begins a new generation, and breaks off what it forbids. After a failure the proxy must end. */
bool settle(struct settlement *settlement, struct proxy *proxy, struct error *err);
