/* What is said to the keeper, a session's pid 1, and to the leaders that it starts. */
#pragma once

enum keeper_message {
    /* Between the keeper and the steward. Each ends when the other closes the socket. */
    KEEPER_LISTENER = 1, /* to the steward; number: enum listener_kind; the socket */
    KEEPER_BUILT,        /* to the steward; number: 0; every listener has been sent */
    KEEPER_JOIN,         /* from the steward; number: 0; a command's socket */

    /* A request. It is whole on the command's socket before the keeper gets that. */
    KEEPER_COMMAND,    /* bytes: struct inheritance, struct bounds; a parcel */
    KEEPER_DESCRIPTOR, /* number: 0; one of the caller's, as many as the parcel lists */

    /* From sbxsh to the command's leader, which ends the command when the socket closes. */
    KEEPER_GO,     /* number: 0; comes first, once the session is whole. Nothing runs without it. */
    KEEPER_SIGNAL, /* number: a signal for the command */
    KEEPER_RESUME, /* number: whether the command is to have its terminal's foreground */

    /*
     * To sbxsh. The socket closes when the keeper has cleaned up after the command. If it closes
     * before KEEPER_STARTED or KEEPER_FAILED, nothing ran, and another session is needed.
     */
    KEEPER_TERMINAL, /* number: 0; the master of the command's terminal */
    KEEPER_STARTED,  /* number: 0 */
    KEEPER_STOPPED,  /* number: the signal that stopped the command */
    KEEPER_NOTICE,   /* text: a line for stderr */
    KEEPER_FAILED,   /* number: enum error_kind; text */
    KEEPER_ENDED,    /* number: a status as from wait */
    KEEPER_LIMIT,    /* number: the enum limit that was reached */
    KEEPER_ENLIST,   /* number: 0; an end of a socket pair that the command's process has made */

    /* From sbxsh, on that pair. If it closes instead, the command does not run. */
    KEEPER_ENLISTED, /* number: whether a cgroup holds the limit on memory */
};
