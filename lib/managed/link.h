/* An enrolled account's line to sbxpolicyd, for one command. */
#pragma once

#include "lib/policy/load.h"

struct managed_link {
    int socket; /* -1 for an account that is not enrolled */
};

/*
 * If the caller is enrolled, fills in the sources' account and managed documents from the daemon,
 * and fails without it. For any other account it only marks the link as unused.
 */
bool managed_connect(struct managed_link *link, struct policy_sources *sources, struct arena *arena,
                     struct error *err);

/* For the audit log, before the command starts. `ticket` names its login, and may be NULL. */
bool managed_announce(const struct managed_link *link, const char *folder, const char *ticket,
                      const char *text, struct error *err);

/* After that: has a proxy started, in the place of any before. Returns its session socket, or -1.
 */
int managed_open_proxy(const struct managed_link *link, struct error *err);

/* Reports a status as from wait, waits until it is logged, and closes the link. */
void managed_finish(struct managed_link *link, int status);
