/* An enrolled account's line to sbxpolicyd, for one command at a time. */
#pragma once

#include "lib/policy/load.h"

struct managed_link {
    int socket;          /* -1 for an account that is not enrolled */
    string_list stored;  /* "NAME=VERSION" for each of root's secrets */
    const char *session; /* the id of the session that gets its approved hosts, or NULL */
};

/*
 * If the caller is enrolled, fills in the sources' account and managed documents from the daemon,
 * and fails without it. For any other account it only marks the link as unused.
 */
bool managed_connect(struct managed_link *link, struct policy_sources *sources, struct arena *arena,
                     struct error *err);

/* For the audit log, before the command starts. The environment names its login. */
bool managed_announce(const struct managed_link *link, const char *step, const char *folder,
                      const string_list *environment, const char *text, struct error *err);

/* Has the hosts that were approved for the command go to this session's proxy. */
bool managed_join(const struct managed_link *link, const char *session, struct error *err);

/* Reports a status as from wait, and returns once it is logged. `session` may be NULL. */
bool managed_log_end(const struct managed_link *link, int status, const char *session);

/* Between commands: whether all that managed_connect filled in still holds. If not, close it. */
bool managed_is_current(int line, bool command_follows);

/* Logs the end, if the link is open, and closes it. */
void managed_finish(struct managed_link *link, int status, const char *session);

/* The ticket if it is well-formed, else "". */
const char *managed_ticket(const char *ticket);

/* Has a proxy started, for as long as `daemon` stays open. Returns its session socket, or -1. */
int managed_open_proxy(int *daemon, const char *session, const char *ticket, struct error *err);

/* Returns once that proxy has been sent the policy and secrets in force, and that login's values.
 */
bool managed_refresh_proxy(int daemon, const char *ticket);
