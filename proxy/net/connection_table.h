/* The open connections to origins, which must not outlast the rules that allowed them. */
#pragma once

#include "proxy/net/stream.h"
#include "proxy/proxy.h"

/* Remembers the stream until it is freed. `is_direct`: its peer is an address of the target. */
void connection_table_add(struct proxy *proxy, struct stream *stream,
                          const struct host_target *target, bool is_direct, bool is_approved);

/*
 * An FTP server tells its client to fetch data from its address. While a connection to that
 * server's name is open, this turns such an address back into the name, which the rules then judge.
 */
void connection_table_name_ftp_server(const struct proxy *proxy, struct host_target *target);

/* Breaks off those to the target that only an approval allowed. */
void connection_table_end_approved(struct proxy *proxy, const struct host_target *target);

/*
 * Breaks off, and says why, each one that `before` allowed and proxy->rules refuse, or that has
 * come under network.requests, by its name or by its address.
 */
void connection_table_review(struct proxy *proxy, const struct host_rules *before);

/* For when the proxy ends: puts the bytes of the connections that are still open on record. */
void connection_table_abandon(const struct proxy *proxy);
