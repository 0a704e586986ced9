/*
 * What is said to a session's supervisor on its SOCK_SEQPACKET socket, which only the account and
 * root can reach. The supervisor never waits for a caller: it drops one that has no room for an
 * answer.
 *
 * Commands join only a session of their own release, but sbxctl may be of a later one. So the
 * messages up to SUPERVISOR_DESCRIPTION stay as they are, though fields may be added at the end.
 */
#pragma once

enum supervisor_message {
    SUPERVISOR_DESCRIBE = 1,
    SUPERVISOR_END,         /* the socket closes when no process or placeholder is left */
    SUPERVISOR_DESCRIPTION, /* texts: id, workspace; numbers: start time, init's pid, running
                            commands, whether it is stale, whether it is isolated */

    SUPERVISOR_ASK_MASKS,
    SUPERVISOR_MASKS, /* a blob: the proxy's answers and warnings, as proxy_link_recite has them */
    SUPERVISOR_ASK_SURVEY,
    SUPERVISOR_SURVEY,  /* a blob: the creator's, from repository_cache_transfer */
    SUPERVISOR_POLICY,  /* text: the login's ticket, or ""; a blob from policy_encode */
    SUPERVISOR_PLAN,    /* number: 0; a blob from plan_transfer */
    SUPERVISOR_JOIN,    /* a socket that holds a request for init; see init.h */
    SUPERVISOR_WELCOME, /* text: the session's id */
    SUPERVISOR_NOTICE,  /* text: a line for stderr */
    /* After each of these the supervisor sends the notices that are due, and closes the socket. */
    SUPERVISOR_LEAVE,  /* perhaps the master of a terminal that background processes still hold */
    SUPERVISOR_RETIRE, /* the session does not fit a command, and must make way for a new one */
};
