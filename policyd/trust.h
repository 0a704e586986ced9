/* The files of network.tlsTerminate, which decide who can get root's secrets. */
#pragma once

#include "policyd/parser_reply.h"

/* Passes them to a proxy. A missing one of extraCaCertPaths is passed over. */
bool trust_send(int socket, const struct parser_reply *terms, struct arena *arena,
                struct error *err);
