/* What every connection of one proxy shares. */
#pragma once

#include "lib/host/host_rules.h"
#include "lib/policy/policy.h"
#include "proxy/control/approvals.h"
#include "proxy/control/audit.h"
#include "proxy/control/notices.h"
#include "proxy/direct/fake_addresses.h"
#include "proxy/mask/commands.h"
#include "proxy/mask/secrets.h"
#include "proxy/mask/values.h"
#include "proxy/net/resolver.h"
#include "proxy/net/splice_pipe.h"

#include <sys/queue.h>

struct proxy {
    struct arena arena; /* holds all of this for as long as the proxy runs */
    struct event_base *events;
    VEC(struct listener *) listeners;
    /* These five are replaced, and may be freed, between any two events; see generation.h. */
    struct generation *generation;
    struct policy policy; /* the authority's, with what a session may add */
    struct host_rules rules;
    given_values values;
    secret_list secrets;

    struct commands commands;
    struct ledger *ledger; /* NULL if there is none */
    bool follows_ledger;   /* it has masks, and clients to serve */
    LIST_HEAD(, dialled) dialled;
    struct event *traffic_due; /* NULL while that list is empty */
    struct approvals asking;
    struct resolver resolver;
    struct fake_addresses fake_addresses;
    bool redirected; /* it has a LISTENER_DIRECT, without which a stand-in leads nowhere */
    struct notices notices;
    struct proxy_audit audit;
    struct splice_pipe splice_pipe;
    struct {
        int launcher; /* the socket to it, or -1; see proxy/ssh/launcher.h */
        long clients;
    } ssh;
    struct held_calls *held_calls; /* NULL without LISTENER_HELD */

    struct tls *tls;               /* NULL while nothing is intercepted */
    struct tls *client_tls;        /* in its place, for trust_of_origins */
    unsigned trust_changes;        /* how often `tls` has been replaced */
    struct rewriter *rewriter;     /* what proxy/rewrite makes of the policy and the secrets */
    string_list rewriter_warnings; /* while that starts: for each command that gets the masks */
    struct upstream *upstream;     /* NULL without a parent proxy */
};
