/*
 * What is said about one request for an approval, on SOCK_SEQPACKET sockets.
 *
 * Whoever holds the request tells the asker, a shell or a proxy, how it stands. An asker that
 * closes its socket withdraws the request.
 *
 * The holder also listens for sbxctl, at FOLDER/UID.SLOT. It greets a caller with APPROVAL_REQUEST,
 * or with APPROVAL_FAILED if that one may not answer. The caller then sends APPROVAL_ANSWER at
 * once, or closes.
 */
#pragma once

#define APPROVALS_NAME "approvals" /* of that folder, in RUN_FOLDER or in a user's sessions' */

enum {
    APPROVAL_ACCOUNT_LIMIT = 32, /* of requests that wait at one time */
    APPROVAL_SESSION_LIMIT = 16,
    APPROVAL_HOST_LIMIT = 16,            /* in one request */
    APPROVAL_TEXT_LIMIT = 128 << 10,     /* of a command that is asked about */
    APPROVAL_SECONDS_LIMIT = 30 * 86400, /* of an approval for a time */
    APPROVAL_JSON_LIMIT = 2 << 20,
};

enum approval_kind {
    APPROVAL_CONNECTION, /* network.unlisted */
    APPROVAL_HOSTS,      /* --allow-host */
    APPROVAL_COMMAND,    /* a text rule */
    APPROVAL_OUTSIDE,    /* the same, for a command that would run with no sandbox */
    APPROVAL_WRITE,      /* filesystem.protectedWrites */
    APPROVAL_KINDS,
};

enum approval_scope {
    APPROVAL_NONE,
    APPROVAL_ONCE,
    APPROVAL_SESSION,
    APPROVAL_ALWAYS,
    APPROVAL_TIMED,
    APPROVAL_SCOPES,
};

/* Apart from those of daemon.h, as a shell hears both on one socket. */
enum approval_message {
    /* To the asker. */
    APPROVAL_WAITING = 100, /* text: a line for stderr */
    APPROVAL_VERDICT, /* number: enum approval_scope; text: what became of the request. For a proxy
                         and APPROVAL_TIMED, number: the seconds left */
    /* Between the holder and sbxctl. */
    APPROVAL_REQUEST, /* a blob: the request as JSON */
    APPROVAL_ANSWER,  /* number: enum approval_scope. Optionally, number: the seconds for
                         APPROVAL_TIMED; text: the person behind root */
    APPROVAL_TAKEN,   /* text: what became of the request */
    APPROVAL_FAILED,  /* number: enum error_kind; text. The request goes on waiting. */
};
