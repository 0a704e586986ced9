/*
 * What a session consists of, outside, and how it is kept current.
 *
 * A session has one context at a time, and init and the proxy have what that says. Before each
 * command, and a few times a second while there are processes, the session checks that the context
 * is what a fresh reading would give: the daemon's briefing is of the same generation, the call has
 * the same folder and the same variables where those matter, and no file that was looked at has
 * changed. On any doubt it makes a new context, and passes on what differs.
 */
#pragma once

#include "lib/fs/proof.h"
#include "lib/session/address.h"
#include "shell/exec/process_attributes.h"
#include "shell/init/link.h"
#include "shell/record/records.h"
#include "shell/supervisor/briefing.h"
#include "shell/supervisor/context.h"
#include "shell/supervisor/guard_link.h"
#include "shell/supervisor/proxy_link.h"
#include "shell/supervisor/session_key.h"

struct session {
    struct arena *arena;
    const char *id;
    struct session_key key; /* the creator's */
    const char *place_key;
    const char *workspace;
    const char *release;
    struct caller creator;        /* for its ids and our paths */
    struct attributes attributes; /* the creator's, whose limits no command can exceed */
    bool isolated;                /* it serves one command, and ends with it */
    bool of_unit;   /* it lies in the systemd unit of its creator and could not leave */
    bool left_unit; /* its processes are no longer in the systemd unit of its creator */

    struct address address; /* its home is NULL if there can be none */
    int listener;           /* or -1 */
    struct init_link init;
    struct proxy_link proxy;
    const char *seed; /* of the placeholders for secrets, once it has been needed */
    struct briefing briefing;
    struct records records;
    struct guard_state guard;

    struct context *context;
    struct watcher watcher;
    struct proof *proof; /* NULL before the first */
    bool proven;         /* `proof` is of this context's record, and not of `superseded`'s */
    struct context *superseded;
    bool has_replanned; /* since memory was last returned to the kernel */

    bool ports_withdrawn;
    bool ran_out_of_memory; /* perhaps to files in /dev/shm, which only its end removes */
    bool busy;              /* it may have processes */
    bool stale;             /* some of those may have started under other rules */
};

/* Those of --allow-host, of all the commands that run. The proxy asks whose they are. */
struct extra_hosts {
    string_list list;
    bool approved; /* by an admin */
};

/* Plans for a context from context_load, and makes it the session's. */
bool session_adopt(struct session *session, struct context *context, struct error *err);

/* Takes the host's ports of network.publishPorts, or frees them for others while we are idle. */
bool session_publish(struct session *session, bool wanted, struct error *err);

/* Sets up the proof that the context is current. It is best done while nobody waits. */
void session_prove(struct session *session);

enum fit {
    FIT_MADE,
    FIT_NO_POLICY, /* this and the last set the error */
    FIT_ELSEWHERE, /* the call belongs in another session, or in none */
    FIT_NO_PLAN,
};

/* Makes the context one for this call. Call briefing_check first. */
enum fit session_fit(struct session *session, const struct policy_sources *sources,
                     const struct caller *caller, const struct extra_hosts *hosts,
                     struct error *err);

enum review {
    REVIEW_CURRENT,
    REVIEW_POSTPONED, /* the daemon, the policy or the files cannot be read; all stays as it was */
    REVIEW_FATAL,     /* the policy has changed, and leaves no way to run here; see the error */
};

/* Brings running processes under the policy in force. */
enum review session_review(struct session *session, const struct extra_hosts *hosts,
                           struct error *err);
