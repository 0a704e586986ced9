/* What is said to init, a session's pid 1, and to the monitors that it starts. */
#pragma once

enum init_message {
    /* Between init and the supervisor. Each ends when the other closes the socket. */
    INIT_LISTENER = 1, /* to the supervisor; number: enum listener_kind; the socket */
    INIT_BUILT,        /* to the supervisor; number: 0; every listener has been sent */
    INIT_JOIN,         /* from the supervisor; number: 0; a command's socket */

    /* A request. It is whole on the command's socket before init gets that. */
    INIT_COMMAND,    /* bytes: struct inheritance, struct rlimits; a blob */
    INIT_DESCRIPTOR, /* number: 0; one of the caller's, as many as the blob lists */

    /* From sbxsh to the command's monitor, which ends the command when the socket closes. */
    INIT_GO,     /* number: 0; comes first, once the session is whole. Nothing runs without it. */
    INIT_SIGNAL, /* number: a signal for the command */
    INIT_RESUME, /* number: whether the command is to have its terminal's foreground */

    /*
     * To sbxsh. The socket closes when init has cleaned up after the command. If it closes
     * before INIT_STARTED or INIT_FAILED, nothing ran, and another session is needed.
     */
    INIT_TERMINAL, /* number: 0; the master of the command's terminal */
    INIT_STARTED,  /* number: 0 */
    INIT_STOPPED,  /* number: the signal that stopped the command */
    INIT_NOTICE,   /* text: a line for stderr */
    INIT_FAILED,   /* number: enum error_kind; text */
    INIT_ENDED,    /* number: a status as from wait */
    INIT_LIMIT,    /* number: the enum limit that was reached */
    INIT_ENLIST,   /* number: 0; an end of a socket pair that the command's process has made */

    /* From sbxsh, on that pair. If it closes instead, the command does not run. */
    INIT_ENLISTED, /* number: whether a cgroup holds the limit on memory */
};
