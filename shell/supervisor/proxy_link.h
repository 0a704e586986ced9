/*
 * The session's end of lib/wire/proxy.h. The proxy starts at once if a plan needs masks, and else
 * on the first connection to a socket that already listens. It then follows each new plan in place.
 */
#pragma once

#include "lib/approval/workers.h"
#include "lib/plan/masker.h"
#include "shell/record/records.h"

struct proxy_listener {
    int fd;
    uint32_t kind;
};

/* `step` is that of the command which the text is about, or "" if that is not known. */
typedef void proxy_announcer(void *owner, const char *step, const char *text);

struct proxy_link {
    struct arena *arena;
    const char *program;
    const char *session;           /* its id */
    string_list command_variables; /* for the commands of masks */
    proxy_announcer *announce;
    void (*announce_wait)(void *owner, const char *text); /* for PROXY_WAITING */
    approval_worker_policy_bundle *brief;
    void (*whose)(void *owner, struct message *question); /* answers PROXY_WHOSE; or NULL */
    void (*who)(void *owner, struct message *question);   /* answers PROXY_WHO; or NULL */
    struct records *records;                              /* takes PROXY_EVENT; or NULL */
    void *owner;
    struct approval_workers approval_workers;
    VEC(struct proxy_listener) listeners;

    int control; /* -1 while no proxy runs */
    int daemon;  /* if that started it; else -1 */
    pid_t pid;   /* if this process did; else 0 */
    int starts;
    long waited_ms; /* for it to catch up, in the window that ends at `window_end` */
    long window_end;
    bool serving;        /* it has the listeners */
    bool masks_changed;  /* the answers that were last collected no longer hold */
    bool may_lack_login; /* it has replaced another, perhaps after the end of the ticket's login */
    uint32_t serial;     /* of the last PROXY_MASK that asked for an answer */

    /* With these a later proxy makes the same placeholders, and has the same authority. */
    struct arena latest; /* holds the next two */
    const char *encoded_policy;
    mask_values real;
    bool enrolled;
    bool has_ssh_keys;
    const char *resolver_file; /* where /etc/resolv.conf leads */
    const char *seed;
    char ticket[64];
    mask_values seen; /* each value that a caller's variable has had, in order */
    int kept_authority;
    struct arena padded_arena;
    const char *padded; /* from the last PROXY_PADDED, or NULL */
};

/* `programs` is the folder of sbxproxy, and `environment` the creator's. */
void proxy_link_init(struct proxy_link *link, struct arena *arena, const char *programs,
                     const char *session, const string_list *environment);

/* For the supervisor, before it serves. */
void proxy_link_adopt(struct proxy_link *link, proxy_announcer *announce,
                      approval_worker_policy_bundle *brief, void *owner);

/*
 * For each new plan; all is copied. `real` and `seed` are NULL if the plan needs no masks.
 * Otherwise the proxy starts if it has not, and proxy_link_collect_masks is due. `ticket` may be
 * NULL.
 */
bool proxy_link_update(struct proxy_link *link, const struct policy *policy,
                       const mask_values *real, const char *seed, const char *ticket,
                       struct error *err);

/* Waits for the answers. If an entry says that no command may run, it fails but the proxy stays. */
bool proxy_link_collect_masks(struct proxy_link *link, struct arena *arena, mask_values *masked,
                              string_list *warnings, struct error *err);

/* For each command, to which each refusal is news again. Returns whether to plan again for it. */
bool proxy_link_greet(struct proxy_link *link, const char *ticket);

/* For all but the supervisor, once there is one: closes the descriptors and wipes the real values.
 */
void proxy_link_forget(struct proxy_link *link);

void proxy_link_stop(struct proxy_link *link);

/* Takes the descriptor. `kind` is an enum listener_kind. */
void proxy_link_add_listener(struct proxy_link *link, int fd, uint32_t kind);

/* The sockets to wait on, and then -1. */
int proxy_link_socket(const struct proxy_link *link, size_t index);

/* For when one is ready. Returns false if the session has lost its network for good. */
bool proxy_link_serve(struct proxy_link *link);

/* For the end of a command: passes on the notices about all that its clients have sent. */
void proxy_link_hear(struct proxy_link *link);

/* The same for the last time. The proxy delivers what its clients have sent, and ends. */
void proxy_link_finish(struct proxy_link *link);

/* After that, takes the last records of a standalone session's proxy. */
void proxy_link_drain(struct proxy_link *link);
