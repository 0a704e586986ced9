/*
 * What is said to a session's init, and to the monitors of its commands. A client may be of a later
 * release than the session, so the numbers stay as they are, and new ones go at the end of a group.
 */
#pragma once

/* Init's two arguments, and the descriptor on which it talks to the supervisor. */
#define INIT_NAME "sbxsh-init"
#define INIT_LASTING "lasting"
#define INIT_ISOLATED "isolated"

enum {
    INIT_SOCKET_NUMBER = 3
};

/* What a command is to have of its caller's, and only the spawner can give it. */
struct join_wishes {
    int pid;
    int oom_score_adj;
};

enum init_message {
    /* From the supervisor to init, which ends when the socket closes; see shell/init/link.h. */
    INIT_PLAN = 1, /* the fields of struct plan_terms; a blob from plan_transfer */
    INIT_JOIN,     /* bytes: struct join_wishes; the command's socket */
    INIT_CHECKED,  /* number: that of the INIT_CHECK which it answers, after an INIT_PLAN if one was
                      due */
    INIT_SOCKET,   /* number: a family; a TCP socket of the host's network, for the next plan */
    INIT_MOUNTS,   /* a blob: the host's mountinfo */
    INIT_TREE,     /* number: 0; a detached copy of the mounts that it lists */
    INIT_DAEMON,   /* number: 0; a connection that has asked for DAEMON_HOLD_OPENS */
    INIT_GUARD,    /* number: enum guard_socket; the guard's end, ahead of the first plan */

    /* From init to the supervisor. INIT_NOTICE goes this way too. */
    INIT_LISTENER = 20, /* number: enum listener_kind; the socket */
    INIT_BUILT,         /* number: 0; a plan is in force, and its new listeners have been sent */
    INIT_UNFIT,         /* text: why init is about to end, with all processes */
    INIT_IDLE,          /* number: how many joins there have been; no process is left */
    INIT_CHECK, /* number: counts from 1; the host's files have changed: is the plan current? */
    INIT_TASKS, /* number: 0; the listener at TASK_SOCKET */

    /* A request, on the command's socket. The descriptors may come first or last. */
    INIT_COMMAND = 40, /* bytes: struct attributes, struct rlimits; a parcel */
    INIT_DESCRIPTOR,   /* number: 0; one of the caller's, as many as the parcel lists */

    /* From sbxsh to the command's monitor, which ends the command when the socket closes. */
    INIT_GO = 60, /* number: 0; follows the request. Nothing runs without it. */
    INIT_SIGNAL,  /* number: a signal for the command */
    INIT_RESUME,  /* number: whether the command is to have its terminal's foreground */

    /*
     * To sbxsh. The socket closes when the command is over. If it closes before INIT_STARTED or
     * INIT_FAILED, nothing ran, and another session is needed.
     */
    INIT_TERMINAL = 80, /* number: 0; the master of the command's terminal */
    INIT_STARTED,       /* number: 0 */
    INIT_STOPPED,       /* number: the signal that stopped the command */
    INIT_NOTICE,        /* text: a line for stderr */
    INIT_FAILED,        /* number: enum error_kind; text */
    INIT_ENDED,         /* number: a status as from wait */
    INIT_LIMIT,         /* number: the enum limit that was reached */
    INIT_ENLIST,        /* number: 0; an end of a socket pair that the command's process has made */
    INIT_NOTIFY,        /* text: what the command sent to NOTIFY_SOCKET */
    INIT_REPORT,        /* from the guard: a change that it has refused */

    /* From sbxsh, on that pair. If it closes instead, the command does not run. */
    INIT_ENLISTED = 100, /* number: whether a cgroup holds the limit on memory */
};
