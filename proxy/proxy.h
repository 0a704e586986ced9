/* What every connection of one proxy shares. */
#pragma once

#include "lib/policy/host_rules.h"
#include "proxy/notices.h"
#include "proxy/resolver.h"

struct proxy {
    struct arena arena; /* holds the rules and the listeners */
    struct event_base *events;
    VEC(struct listener *) listeners;
    struct host_rules rules;
    struct resolver resolver;
    struct notices notices;
};
