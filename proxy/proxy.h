/* What every connection of one proxy shares. */
#pragma once

#include "lib/host/host_rules.h"
#include "lib/policy/policy.h"
#include "proxy/control/approvals.h"
#include "proxy/control/audit.h"
#include "proxy/control/notices.h"
#include "proxy/direct/fake_addresses.h"
#include "proxy/mask/secrets.h"
#include "proxy/net/resolver.h"
#include "proxy/net/splice_pipe.h"

#include <sys/queue.h>

struct proxy {
    struct arena arena; /* holds all of this for as long as the proxy runs */
    struct event_base *events;
    VEC(struct listener *) listeners;
    /* The authority's, with what a session may add. Its hosts and requests are not kept current. */
    struct policy policy;
    struct host_rules rules; /* may be replaced, and freed, between any two events */
    LIST_HEAD(, dialled) dialled;
    struct approvals asking;
    secret_list secrets;
    struct resolver resolver;
    struct fake_addresses fake_addresses;
    bool redirected; /* it has a LISTENER_DIRECT, without which a stand-in leads nowhere */
    struct notices notices;
    struct audit audit;
    struct splice_pipe splice_pipe;

    struct tls *tls;           /* NULL while nothing is intercepted */
    struct tls *client_tls;    /* in its place, for trust_of_origins */
    struct rewriter *rewriter; /* what proxy/rewrite makes of the policy and the secrets */
    struct upstream *upstream; /* NULL without a parent proxy */
};
