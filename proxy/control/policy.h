/* What a session, which is not trusted, can add to the authority's policy. Pure decisions. */
#pragma once

#include "lib/host/host_rules.h"
#include "lib/wire/proxy.h"

/* `has_roots`: the proxy holds a secret from root's store. */
struct policy control_join_policies(struct arena *arena, const struct policy *managed,
                                    const struct policy *session, bool has_roots);

/* Whether a value of this kind counts when it comes from the session. */
bool control_session_may_give(const struct policy *managed, enum proxy_value kind, bool has_roots);

/* `session` may be NULL. */
bool control_join_rules(struct host_rules *rules, struct arena *arena,
                        const struct policy *authority, const struct policy *session,
                        struct error *err);
