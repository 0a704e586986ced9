/* What may be asked about: pure decisions from a policy. */
#pragma once

#include "lib/approval/saved.h"
#include "lib/policy/policy.h"

/* The name of a lock under which no host is asked about, or NULL. */
const char *approval_host_lock(const struct policy *policy);

/* Whether a connection to an unlisted host waits for an answer, or is let through and recorded. */
bool approval_asks_unlisted(const struct policy *policy);
bool approval_logs_unlisted(const struct policy *policy);

/* Whether the patterns of --allow-host may be put to an approver. */
bool approval_check_hosts(const struct policy *policy, struct arena *arena,
                          const string_list *hosts, struct error *err);

/* Whether allowedDomains has all that the pattern would add. */
bool approval_is_listed(const struct policy *policy, struct arena *arena, const char *host);

/* The masked variables and files, and "auth.gh", whose real values can go to one of `hosts`. */
string_list approval_secrets_for(const struct policy *policy, struct arena *arena,
                                 const string_list *hosts);

/* Puts a connection's host in its one form and among the request's hosts, and names the secrets. */
bool approval_complete(struct approval_request *request, struct arena *arena,
                       const struct policy *policy, struct error *err);

approval_file_check approval_check_syntax;
