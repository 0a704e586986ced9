/*
 * What sbxproxy and those who set it up say to each other, on SOCK_SEQPACKET sockets.
 *
 * The proxy starts with no arguments and an empty environment. Whoever starts it is its authority:
 * the shell when standalone, the daemon when managed. The daemon goes on to name a session, the
 * account's shell, which the proxy does not trust.
 *
 *     the daemon: POLICY, VALUE..., DELEGATE     first, and again at each change
 *     the shell:  POLICY, VALUE..., MASK         then, and again at each change
 *     the shell:  LISTENER..., SERVE             for each new listener; COMMAND at any time
 *
 * Each such batch replaces its sender's last one whole, and counts from its last message.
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
    PROXY_LEDGER_FD = 5, /* from the daemon: the account's file for proxy/mask/ledger.h */
    PROXY_VARIABLE_LIMIT = 128 << 10, /* the kernel's own, for one variable */
    PROXY_SEEN_LIMIT = 256,           /* callers' values that keep a placeholder of their own */
    PROXY_RUN_SECONDS = 10,           /* for one run of a secret's command */
    PROXY_FILE_LIMIT = 8 << 20,
    PROXY_BLOB_LIMIT = 64 << 20, /* a masked file may be longer than the real one */
};

enum proxy_message {
    /* To the proxy. */
    PROXY_POLICY = 1, /* a blob from policy_encode */
    PROXY_VALUE,      /* number: enum proxy_value; text: its name; a blob */
    PROXY_DELEGATE,   /* the shell is at PROXY_SESSION_FD */
    /*
     * Text: the seed of the placeholders, or "" to mask nothing; number: a serial for the answer,
     * or 0 for no answer; perhaps the pipe of an earlier proxy's PROXY_READY.
     */
    PROXY_MASK,
    PROXY_LISTENER, /* number: enum listener_kind; a listening, non-blocking TCP socket */
    PROXY_SERVE,
    PROXY_COMMAND, /* text: ""; a further command starts, which has had no notice yet */
    /* To the shell. */
    /*
     * Text: a line for stderr, sent before the client is answered; perhaps a text: the step whose
     * connection it is about; perhaps a pipe, to be closed once the line is written.
     */
    PROXY_NOTICE,
    PROXY_MASKED,  /* number: enum proxy_value; text: its name; a blob, or none to deny it */
    PROXY_WARNING, /* text: a line for the stderr of each command that gets these masks */
    /* Ends an answer. Number: its serial; text: why no command may run, or ""; perhaps a pipe that
     * holds the CA. */
    PROXY_READY,
    PROXY_PADDED,  /* in an answer; a blob: the placeholders whose lengths a later proxy could not
                      know */
    PROXY_CHANGED, /* text: ""; the answer would be another by now */
    PROXY_FAILED,  /* number: enum error_kind; text: why the proxy ends */
    /* To the authority. */
    PROXY_EVENT, /* texts: an event as in lib/daemon/audit/audit.h */
    PROXY_ASK,   /* text: host; number: port; a socket, on which it is answered as in approval.h */
    PROXY_RUN,   /* text: a mask's name; a socket, for PROXY_FAILED or PROXY_OUTPUT from its command
                  */
    PROXY_OUTPUT, /* a blob */
    /* To the shell. The answer, of the same type, has a blob: the client's hosts of --allow-host.
     */
    PROXY_WHOSE, /* number: a client's port; a socket for the answer */
    PROXY_WHO,   /* the same; the answer is the client's step and its program, or "" for each */
    /* To the proxy. Text: ""; a pipe, which it closes once it has read what clients sent before. */
    PROXY_CATCH_UP,
    /* To a proxy that replaces another, in its first batch. As PROXY_VALUE: each earlier variable.
     */
    PROXY_SEEN,
    PROXY_WAITING, /* as PROXY_NOTICE, for a request that waits for approval */
};

/* Among values for one variable, the first kind wins. */
enum proxy_value {
    VALUE_STORED,   /* from root's store, named by proxy_mask_name; only from the daemon */
    VALUE_HANDED,   /* a variable that PAM took out of the login; only from the daemon */
    VALUE_VARIABLE, /* the caller's variable; in PROXY_MASKED, any of these three */
    VALUE_FILE,     /* named by proxy_mask_name */
    VALUE_GH,       /* a token for gh, named by its variable */
    VALUE_GIT,      /* a password for git, named by the https URL that it is for */
    VALUE_CA,       /* these three are PEM, named by their paths; in PROXY_MASKED, the CA */
    VALUE_CA_KEY,
    VALUE_ROOTS,
    VALUE_GH_LOGIN,   /* as VALUE_GH, and answered as that, but from gh's own store */
    VALUE_COMMAND,    /* standalone: the mask of this name may run these NUL-ended arguments */
    VALUE_SSH_KEY,    /* the caller's private key, named by its entry's `path` or `secret` */
    VALUE_SSH_STORED, /* a private key, named as in root's store; only from the daemon */
    VALUE_PADDED,     /* the blob of an earlier proxy's PROXY_PADDED */
    VALUE_SAVING,     /* no bytes; the VALUE_FILE of this name is empty, and open for writing */
    VALUE_REPLACED,   /* earlier values of a VALUE_STORED, each NUL-ended; only from the daemon */
    VALUE_KINDS,
};

enum listener_kind {
    LISTENER_HTTP,
    LISTENER_SOCKS,
    LISTENER_LOCAL,     /* stands for the same port on the host's loopback */
    LISTENER_DIRECT,    /* gets the connections that were meant for other addresses */
    LISTENER_DNS,       /* a UDP socket */
    LISTENER_SSH_AGENT, /* a Unix socket */
    LISTENER_HELD,      /* a netlink socket that gets the first packet of each direct connection */
    LISTENER_RELEASE,   /* a raw socket, by which the proxy sends such a packet on */
};

/* The variables whose values the proxy wants. */
string_list proxy_wanted_variables(const struct policy *policy, struct arena *arena);

/* The name under which a mask's value travels. */
const char *proxy_mask_name(const struct policy_mask *mask, struct arena *arena);

/* The name in root's store that a managed entry takes its value from, or NULL. */
const char *proxy_stored_name(const struct policy_mask *mask, bool is_file);

/* The senders fail with errno. They wait only if the socket is a blocking one. */
bool proxy_send_bare(int socket, enum proxy_message type);
bool proxy_send_policy(int socket, const struct policy *policy);
bool proxy_send_text(int socket, enum proxy_message type, const char *text); /* as a blob */
bool proxy_send_encoded_policy(int socket, const char *text);
bool proxy_send_value(int socket, enum proxy_value kind, const char *name, const void *bytes,
                      size_t length);
bool proxy_send_seen(int socket, enum proxy_value kind, const char *name, const char *text);
/* `text` may be NULL. */
bool proxy_send_masked(int socket, enum proxy_value kind, const char *name, const char *text);
