/* What sbxsh and the keeper, the sandbox's pid 1, say to each other. */
#pragma once

enum keeper_message {
    /* To the keeper, which ends the sandbox when the socket closes. */
    KEEPER_SIGNAL = 1, /* number: a signal for the command */
    KEEPER_RESUME,     /* number: whether the command is to have its terminal's foreground */
    /* From the keeper. */
    KEEPER_LISTENER, /* number: enum listener_kind; the socket */
    KEEPER_TERMINAL, /* number: 0; the master of the command's terminal */
    KEEPER_STARTED,  /* number: 0; every listener has been sent */
    KEEPER_STOPPED,  /* number: the signal that stopped the command */
    KEEPER_NOTICE,   /* text: a line for stderr */
    KEEPER_FAILED,   /* number: enum error_kind; text. KEEPER_ENDED follows. */
    KEEPER_ENDED,    /* number: a status as from wait; no process or placeholder is left */
};
