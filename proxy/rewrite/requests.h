/* The decisions of network.requests. */
#pragma once

#include "lib/host/host_rules.h"
#include "lib/host/request_rule.h"
#include "lib/policy/policy.h"
#include "proxy/http/message.h"

struct listed_rule {
    struct request_rule rule;
    const char *text;
};

typedef VEC(struct listed_rule) listed_rules;

/* Requests that pass an entry, whatever its rules say. */
struct request_exception {
    struct host_rule host;
    struct request_rule rule;
};

struct request_entry {
    struct host_rule host;
    enum scope scope;
    VEC(struct request_exception) unless;
    bool body_writes; /* a GET or HEAD with a body counts as a POST */
    listed_rules allow;
    listed_rules deny;
    bool has_allow;
    bool is_presets;          /* it ends when something else allows the host */
    const char *exclusive_to; /* if set, it stands for that exclusive mask, and has no rules */
    string_list key_headers;
};

typedef VEC(struct request_entry) request_entries;

bool requests_add(request_entries *entries, struct arena *arena,
                  const struct policy_requests *entry, struct error *err);

/*
 * An entry with rules that bears on the target, or NULL. One for another port of the same host does
 * too, unless `rules` allow the target's port by its number, or an entry of no lower scope covers
 * it.
 */
const struct request_entry *requests_find(const request_entries *entries,
                                          const struct host_rules *rules,
                                          const struct host_target *target);

/* The same among those for exclusive masks. One of the highest scope is chosen. */
const struct request_entry *requests_find_exclusive(const request_entries *entries,
                                                    const struct host_rules *rules,
                                                    const struct host_target *target);

/* The `headers` of all exclusive masks for the target's host. */
string_list requests_key_headers(const request_entries *entries, const struct host_target *target,
                                 struct arena *arena);

/* An entry for this address that the target, by going under a name, would get around. */
const struct request_entry *requests_find_evaded(const request_entries *entries,
                                                 const struct host_target *target,
                                                 const struct in6_addr *address);

/* Returns NULL, or why the request is refused. Its `target` is its path and query. */
const char *requests_judge(const request_entries *entries, const struct host_rules *rules,
                           const struct host_target *target, const struct http_message *request,
                           struct arena *arena);

/* The same for its trailers, which some servers add to the headers. */
const char *requests_judge_trailers(const struct request_entry *entry, const http_fields *trailers,
                                    struct arena *arena);

/* As in `network.requests for "github.com" (/etc/sbxsh/policy.conf:12)`. */
const char *requests_name(const struct request_entry *entry, struct arena *arena);
