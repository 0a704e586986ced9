/*
 * The ssh agent that commands see. It makes no signature itself. Behind it stands one of OpenSSH's
 * agents for each key and destination, whose constraint decides on a login, and one for each key
 * that signs for git. This front passes each kind of request only to the agents that it is meant
 * for, and nothing that would change them. The agent that signs tells which key went where, for
 * the audit.
 *
 * Policy and keys are looked up for each request, so a change counts on open connections too. The
 * proxy waits for the agents, which answer within milliseconds.
 */
#pragma once

#include "proxy/net/stream.h"
#include "proxy/proxy.h"

/* Takes the stream of a client. */
void ssh_agent_serve(struct proxy *proxy, struct stream *stream);
