/*
 * What sbxproxy and the process that starts it say to each other.
 *
 * The proxy starts with no arguments, an empty environment and a SOCK_SEQPACKET socket on
 * PROXY_CONTROL_FD. It reads rules and listeners up to PROXY_SERVE. When the socket closes, it
 * delivers what its clients have sent and exits. Its listeners belong to the sandbox's network
 * namespace; it dials from its own.
 */
#pragma once

enum {
    PROXY_CONTROL_FD = 3
};

enum proxy_message {
    /* To the proxy. */
    PROXY_ALLOW = 1, /* text: host pattern; text: its source, as "FILE:LINE" */
    PROXY_DENY,      /* the same */
    PROXY_LISTENER,  /* number: enum listener_kind; a listening, non-blocking TCP socket */
    PROXY_SERVE,     /* text: the remedy to give for a host that no rule lists */
    /* From the proxy. */
    PROXY_NOTICE, /* text: a line for the command's stderr, sent before the client is answered */
    PROXY_CONNECTION,
    PROXY_SECRET_USE,
    PROXY_DROPPED,
};

enum listener_kind {
    LISTENER_HTTP,
    LISTENER_SOCKS,
    LISTENER_LOCAL, /* stands for the same port on the host's loopback */
};
