/*
 * The hosts of --allow-host are lent to one command, and a session's commands share the proxy. So
 * while the rules have such hosts, each dial asks the supervisor which of them its client has.
 */
#pragma once

#include "proxy/proxy.h"

/* `held` are the texts of the rules, and last until it returns. */
typedef void loans_done(void *owner, const string_list *held);

/* Calls `done` once, perhaps before it returns. With no answer, the client has none. */
void loans_ask(struct proxy *proxy, uint16_t client_port, loans_done *done, void *owner);

/* Leaves out the lent rules but those in `held`. */
struct host_rules loans_narrow(struct host_rules rules, const string_list *held,
                               struct arena *arena);
