/* Why a client does not get what it asked for, apart from how each protocol says so. */
#pragma once

#include "proxy/net/buffer.h"
#include "proxy/proxy.h"

enum failure_kind {
    FAILURE_UNLISTED,  /* a refusal: no rule allows the host */
    FAILURE_BLOCKED,   /* every other refusal */
    FAILURE_MALFORMED, /* the client broke its protocol */
    FAILURE_OVERSIZED, /* its request head is too large */
    FAILURE_LOOKUP,
    FAILURE_CONNECT,
    FAILURE_ORIGIN, /* the server gave no usable answer */
    FAILURE_TLS,    /* a handshake failed, or the server's certificate is not to be trusted */
    FAILURE_BUSY,   /* too many connections are being intercepted */
};

struct failure {
    enum failure_kind kind;
    int code;        /* for FAILURE_CONNECT: the errno */
    char text[2048]; /* escaped, so fit for a terminal */
    /* If not NULL, what git is answered in place of the text. It lasts as long as the exchange. */
    const struct buffer *git_report;
};

void failure_set(struct failure *failure, enum failure_kind kind, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* To the stderr of the command that asked for `target`. */
void failure_tell(const struct failure *failure, struct proxy *proxy,
                  const struct host_target *target);

/* The rest are refusals: each also goes to the command's stderr and to the audit. */

void failure_refuse(struct failure *failure, struct proxy *proxy, const struct host_target *target,
                    const struct host_verdict *verdict);

/* For what the host rules did not decide. */
void failure_refuse_because(struct failure *failure, struct proxy *proxy,
                            const struct host_target *target, const char *reason);

/* For text that host_target_parse turned down. */
void failure_refuse_invalid(struct failure *failure, struct proxy *proxy, const char *host,
                            size_t length);

/* For a client that names `other` in `place`, as in "the Host header", on its way to `target`. */
void failure_refuse_mismatch(struct failure *failure, struct proxy *proxy,
                             const struct host_target *target, const char *place, const char *other,
                             size_t length);
