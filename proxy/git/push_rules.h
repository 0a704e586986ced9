/* The decisions of git.push. */
#pragma once

#include "lib/host/host_target.h"
#include "lib/policy/policy.h"
#include "proxy/git/push_reader.h"
#include "proxy/http/message.h"

/* Whether any entry lists a repository on the target. */
bool push_rules_name_host(const policy_git_pushes *entries, const struct host_target *target);

/* As in `git.push (/etc/sbxsh/policy.conf:12)`. There must be an entry. */
const char *push_rules_name(const policy_git_pushes *entries, struct arena *arena);

/* A repository that a request is about. */
struct push_site {
    struct host_target target;
    const char *path; /* as in the request */
};

enum push_request {
    PUSH_REQUEST_NONE,
    PUSH_REQUEST_DISCOVERY, /* git asks for the refs, ahead of a push */
    PUSH_REQUEST_PLAIN,
    PUSH_REQUEST_GZIP,
    PUSH_REQUEST_ODD, /* some server may take it for a push, but it is not what git sends */
};

/* Sets `detail` to the repository's path or, for PUSH_REQUEST_ODD, to what is odd. */
enum push_request push_request_classify(const struct http_message *request, struct arena *arena,
                                        const char **detail);

/* For each scope that has entries, those that list one repository. */
struct push_rights {
    policy_git_pushes entries[SCOPE_MANAGED + 1];
};

/* Returns NULL and fills `rights`, or why nothing may be pushed to that repository. */
const char *push_rights_find(struct push_rights *rights, const policy_git_pushes *entries,
                             const struct push_site *site, struct arena *arena);

/* Returns NULL, or why the update is refused. */
const char *push_rights_judge(const struct push_rights *rights, const struct ref_update *update,
                              struct arena *arena);
