/* The open connections to origins, which must not outlast the rules that allowed them. */
#pragma once

#include "proxy/proxy.h"
#include "proxy/stream.h"

/* Remembers the stream until it is freed. `is_direct`: its peer is an address of the target. */
void dialled_add(struct proxy *proxy, struct stream *stream, const struct host_target *target,
                 bool is_direct, bool is_approved);

/*
 * Breaks off, and says why, each one that `before` allowed and proxy->rules refuse, or that has
 * come under network.requests, by its name or by its address.
 */
void dialled_review(struct proxy *proxy, const struct host_rules *before);
