/* What init and its spawner say to each other. Both are always of one release. */
#pragma once

enum spawner_message {
    /* Setting up, in this order. The spawner may send SPAWNER_FAILED in the place of any of its
     * own. */
    SPAWNER_PROC = 1, /* to init; number: 0 and a detached /proc of the commands, or an errno */
    SPAWNER_NETWORK,  /* to init; number: whether it redirects; the network namespace */
    SPAWNER_ROOT,     /* from init; bytes: struct spawner_terms; the root of the view */
    SPAWNER_FILTERED, /* to the guard, on a socket of its own; number: 0; the seccomp listener */
    SPAWNER_RULES,    /* from init, once the view is whole; number: 0; a Landlock ruleset, if any */
    SPAWNER_CONFINED, /* to init; number: 0; a socket that is to become TASK_SOCKET */
    SPAWNER_FAILED,   /* to init; number: enum error_kind; text */

    SPAWNER_JOIN,  /* from init; bytes: struct join_wishes; number: a tag; the command's socket */
    SPAWNER_ENDED, /* to init; number: the tag of a command that is over */
    SPAWNER_END,   /* from init; number: enum error_kind; text, for each running command */
    SPAWNER_IDLE,  /* to init; number: how many joins there have been; no process is left */

    /*
     * From a monitor to init; number: 0; a socket that holds a second such message, with a path on
     * the host and a descriptor of that file. Init answers there with number 0 and a descriptor of
     * the same mode on a mount of its own, or with an errno.
     */
    SPAWNER_REOPEN,
};
