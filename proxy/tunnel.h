/* What becomes of a connection that a client asks for by host and port: read, or carried unread. */
#pragma once

#include "proxy/failure.h"
#include "proxy/net/stream.h"

/* Whether tunnel_start would take it now, for those who can tell their client why not. */
bool tunnel_admits(struct proxy *proxy, const struct host_target *target, struct failure *failure);

/* Takes both streams, with whatever they have queued. */
void tunnel_start(struct proxy *proxy, struct stream *client, struct stream *origin,
                  const struct host_target *target);

/*
 * Takes a client that believes itself connected to `target` already, as one that was redirected
 * does, and judges, dials and carries it. Either side may speak first. Plain HTTP/1 to a name is
 * treated like requests to the HTTP proxy. A failure is a reset, but for HTTP on port 80.
 * `origin` is NULL unless the target has been dialled already.
 */
void tunnel_serve(struct proxy *proxy, struct stream *client, struct stream *origin,
                  const struct host_target *target);

/* Tells stderr why a dial failed, for a client that will get only a reset. */
void tunnel_report_failure(struct proxy *proxy, const struct host_target *target,
                           const struct failure *failure);
