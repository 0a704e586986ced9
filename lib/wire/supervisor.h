/*
 * What is said to a session's steward on its SOCK_SEQPACKET socket, which only the account and root
 * can reach. The steward never waits for a caller: it drops one that has no room for an answer.
 *
 * Commands join only a session of their own release, but sbxctl may be of a later one. So the
 * messages up to STEWARD_DESCRIPTION stay as they are, though fields may be added at the end.
 */
#pragma once

enum steward_message {
    STEWARD_DESCRIBE = 1,
    STEWARD_END,         /* the socket closes when no process or placeholder is left */
    STEWARD_DESCRIPTION, /* texts: id, workspace; numbers: start time, the keeper's pid, running
                            commands, whether it is stale, whether it is isolated */

    STEWARD_ASK_MASKS,
    STEWARD_MASKS, /* a parcel: the proxy's answers and warnings, as proxy_link_recite has them */
    STEWARD_ASK_SURVEY,
    STEWARD_SURVEY,  /* a parcel: the founder's, from survey_transfer */
    STEWARD_POLICY,  /* text: the login's ticket, or ""; a parcel from policy_encode */
    STEWARD_JOIN,    /* a socket that holds a request for the keeper; see keeper.h */
    STEWARD_WELCOME, /* text: the session's id */
    STEWARD_NOTICE,  /* text: a line for stderr */
    /* After each of these the steward sends the notices that are due, and closes the socket. */
    STEWARD_LEAVE,  /* perhaps the master of a terminal that background processes still hold */
    STEWARD_RETIRE, /* the session does not fit a command, and must make way for a new one */
};
