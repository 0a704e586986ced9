/*
 * The session's end of lib/wire/proxy.h. The creator starts the proxy if its plan needs masks. Else
 * the supervisor does, on the first connection to a socket that already listens.
 */
#pragma once

#include "lib/approval/workers.h"
#include "lib/plan/masker.h"
#include "lib/plan/plan.h"

struct proxy_listener {
    int fd;
    uint32_t kind;
};

struct proxy_link {
    struct arena *arena;
    const struct policy *policy; /* the creator's */
    const char *program;
    const char *session; /* its id */
    struct arena latest; /* holds the next two, as the last command had them */
    const char *encoded_policy;
    const char *ticket;

    VEC(struct proxy_listener) listeners;
    int control; /* -1 while no proxy runs */
    int daemon;  /* if that started it; else -1 */
    pid_t pid;   /* if this process did; else 0 */
    int starts;
    bool serving;  /* it has the listeners */
    bool outdated; /* it has an earlier policy, and can take no other until it serves */
    void (*announce)(void *owner, const char *text);
    approval_worker_policy_bundle *brief;
    void *owner;
    struct approval_workers approval_workers;

    /* With these a later proxy makes the same placeholders, and has the same authority. */
    const mask_values *real;
    const char *seed;
    int kept_authority;
    mask_values masked;
    string_list warnings;
};

/* Before plan_build. */
void proxy_link_init(struct proxy_link *link, struct arena *arena, const struct policy *policy,
                     const struct caller *caller, const char *session);

/* Starts the proxy, and keeps `real`. */
bool proxy_link_order_masks(struct proxy_link *link, const mask_values *real, const char *seed,
                            struct error *err);

/* Waits for its answers, and prints its warnings. */
bool proxy_link_collect_masks(struct proxy_link *link, mask_values *masked, struct error *err);

/* Packs the outcome of that for a later command, which unpacks it. Both fail with errno. */
int proxy_link_recite(const struct proxy_link *link);
bool proxy_link_recall(mask_values *masked, struct arena *arena, int blob);

/* For all but the supervisor, once there is one: closes the descriptors and wipes the real values.
 */
void proxy_link_forget(struct proxy_link *link);

void proxy_link_stop(struct proxy_link *link);

/* The rest is for the supervisor. */

void proxy_link_adopt(struct proxy_link *link, void (*announce)(void *owner, const char *text),
                      approval_worker_policy_bundle *brief, void *owner);

/* For each further command: its host rules hold from now on, and each refusal is news again. */
void proxy_link_greet(struct proxy_link *link, const char *encoded_policy, const char *ticket);

/* The sockets to wait on, and then -1. */
int proxy_link_socket(const struct proxy_link *link, size_t index);

/* For when one is ready. Returns false if the session has lost its network for good. */
bool proxy_link_serve(struct proxy_link *link);

/* Passes on the notices that are waiting. */
void proxy_link_hear(struct proxy_link *link);

/* The same for the last time. The proxy delivers what its clients have sent, and ends. */
void proxy_link_finish(struct proxy_link *link);
