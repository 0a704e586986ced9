/*
 * What sbxproxy and those who set it up say to each other, on SOCK_SEQPACKET sockets.
 *
 * The proxy starts with no arguments and an empty environment. Whoever starts it is its authority:
 * the shell when standalone, the daemon when managed. The daemon goes on to name a session, the
 * account's shell, which the proxy does not trust.
 *
 *     the authority: POLICY, VALUE..., and the daemon then DELEGATE
 *     the session:   POLICY, VALUE...
 *     the shell:     perhaps MASK, which is answered; LISTENER..., SERVE
 *     the authority: POLICY, at any time
 *     the shell:     POLICY or COMMAND, at any time
 *
 * When the shell's socket closes, the proxy delivers what its clients have sent and exits. It also
 * stops if the daemon goes, as nothing would be audited. Its listeners belong to the sandbox's
 * network namespace; it dials from its own.
 *
 * What may be too long for a message comes with it as a blob; see blob.h.
 */
#pragma once

#include "lib/base/error.h"
#include "lib/policy/policy.h"
#include "lib/wire/message.h"

enum {
    PROXY_AUTHORITY_FD = 3,
    PROXY_SESSION_FD = 4,
    PROXY_VARIABLE_LIMIT = 128 << 10, /* the kernel's own, for one variable */
    PROXY_FILE_LIMIT = 8 << 20,
    PROXY_BLOB_LIMIT = 64 << 20, /* a masked file may be longer than the real one */
};

enum proxy_message {
    /* To the proxy. */
    PROXY_POLICY = 1, /* a blob from policy_encode; of a later one only hosts and requests count */
    PROXY_VALUE,      /* number: enum proxy_value; text: its name; a blob */
    PROXY_DELEGATE,   /* the rest comes from PROXY_SESSION_FD; audit events are wanted */
    PROXY_MASK,     /* text: the seed of the placeholders; perhaps an earlier PROXY_READY's pipe */
    PROXY_LISTENER, /* number: enum listener_kind; a listening, non-blocking TCP socket */
    PROXY_SERVE,
    PROXY_COMMAND, /* text: ""; a further command starts, which has had no notice yet */
    /* To the shell. */
    PROXY_NOTICE, /* text: a line for the command's stderr, sent before the client is answered */
    PROXY_MASKED, /* number: enum proxy_value; text: its name; a blob, or none to deny it */
    PROXY_READY,  /* ends the answer to PROXY_MASK; perhaps a pipe that holds the CA */
    PROXY_FAILED, /* number: enum error_kind; text: why the proxy ends */
    /* To the daemon. Hosts and rules are text that the account may have chosen. */
    PROXY_CONNECTION, /* text: host; number: port; number: 1 if allowed, else 0; text: the rule */
    PROXY_SECRET_USE, /* text: host; number: port; text: the secret's name */
    PROXY_DROPPED,    /* number: how many of these two found no room since the last count */
    /* To the authority. */
    PROXY_ASK, /* text: host; number: port; a socket, on which it is answered as in approval.h */
};

/* Among values for one variable, the first kind wins. */
enum proxy_value {
    VALUE_STORED,   /* a variable from root's store; only from the daemon */
    VALUE_HANDED,   /* a variable that PAM took out of the login; only from the daemon */
    VALUE_VARIABLE, /* the caller's variable; in PROXY_MASKED, any of these three */
    VALUE_FILE,     /* named by proxy_mask_name */
    VALUE_GH,       /* a token for gh, named by its variable */
    VALUE_GIT,      /* a password for git, named by the https URL that it is for */
    VALUE_CA,       /* these three are PEM, named by their paths; in PROXY_MASKED, the CA */
    VALUE_CA_KEY,
    VALUE_ROOTS,
    VALUE_KINDS,
};

enum listener_kind {
    LISTENER_HTTP,
    LISTENER_SOCKS,
    LISTENER_LOCAL,  /* stands for the same port on the host's loopback */
    LISTENER_DIRECT, /* gets the connections that were meant for other addresses */
    LISTENER_DNS,    /* a UDP socket */
};

/* The variables whose values the proxy wants. */
string_list proxy_wanted_variables(const struct policy *policy, struct arena *arena);

/* The name under which a mask's value travels. */
const char *proxy_mask_name(const struct policy_mask *mask, struct arena *arena);

/* The senders fail with errno. They wait only if the socket is a blocking one. */
bool proxy_send_bare(int socket, enum proxy_message type);
bool proxy_send_policy(int socket, const struct policy *policy);
bool proxy_send_encoded_policy(int socket, const char *text);
bool proxy_send_value(int socket, enum proxy_value kind, const char *name, const void *bytes,
                      size_t length);
/* `text` may be NULL. */
bool proxy_send_masked(int socket, enum proxy_value kind, const char *name, const char *text);
