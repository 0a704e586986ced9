/*
 * What sbxpolicyd and its callers say to each other, on a SOCK_SEQPACKET socket.
 *
 * A connection opens with one request, whose first field is the number DAEMON_VERSION. The daemon
 * may answer any message with DAEMON_FAILED. That message and the place of the
 * version are the same in every version. DAEMON_STATUS and DAEMON_RELOAD carry
 * DAEMON_FIRST_VERSION, as an upgrade asks those of the old daemon.
 */
#pragma once

/* Names the values that PAM handed over at this login. */
#define DAEMON_TICKET_VARIABLE "SBXSH_LOGIN"
/* Ties the calls of a login to its record. */
#define DAEMON_LOGIN_VARIABLE "SBXSH_LOGIN_ID"

enum {
    DAEMON_VERSION = 2,
    DAEMON_FIRST_VERSION = 1,    /* of 0.1.0, whose sessions outlive an upgrade */
    DAEMON_PATIENCE_SECONDS = 5, /* of either side, for a message that is due */
    DAEMON_TEXT_LIMIT = 4 << 20, /* of a command's text */
    DAEMON_SECRET_LIMIT = 64 << 10,
    DAEMON_POLICY_LIMIT = 64 << 20,
    DAEMON_HIDDEN_LIMIT = 65536, /* paths in one list of DAEMON_HOLD_OPENS */
    DAEMON_SESSION_DIGITS = 12,
    DAEMON_TICKET_LENGTH = 48,
    DAEMON_TICKET_COMMON = 16, /* its first digits, which logins with equal values share */
};

enum held_path {
    HELD_HIDDEN = 'h', /* with all below it */
    HELD_SHOWN = 's',  /* with all below it, though it may lie in a hidden folder */
    HELD_FOLDER = 'f', /* has a hidden name in it */
    HELD_MOUNT = 'm',  /* comes with a descriptor of that mount, whose opens are to be held */
};

enum daemon_message {
    DAEMON_FAILED = 1, /* number: enum error_kind; text */

    /* Anyone may ask how the daemon is, and root that it read the policy now. */
    DAEMON_STATUS,
    DAEMON_RELOAD,
    DAEMON_STATE, /* text: its release; number: whether it has a policy; text: the files' fault, or
                     "" */

    /* An enrolled account runs a command. */
    DAEMON_OPEN,
    DAEMON_POLICY,  /* a blob, as lib/daemon/policy_bundle.h writes it */
    DAEMON_COMMAND, /* texts: folder, its login's ticket or "", its step's id, its login's id or "";
                       a blob: the command's text. Callers of 0.1.0 send no ids. */
    DAEMON_EXIT, /* number: a status as from wait; text: its session's id, or "". DAEMON_DONE says
                    that it is logged. */

    /* An enrolled account's session needs a proxy, which lasts as long as the connection. */
    DAEMON_OPEN_PROXY, /* texts: the session's id, and a login's ticket or "" */
    DAEMON_PROXY,      /* the proxy's session socket */
    DAEMON_REFRESH,    /* text: a ticket or "". DAEMON_DONE says that the proxy is up to date. */

    /* The five numbers before this one were those of a login in 0.1.0. */
    DAEMON_DONE = DAEMON_REFRESH + 6, /* text: "", unless its request says otherwise */

    /* Between DAEMON_COMMAND and DAEMON_EXIT. DAEMON_DONE says that it is logged. */
    DAEMON_EVENT, /* number: enum daemon_event; text: the rule */

    /* Likewise, and once at most. The fields are repeated for each of the CGROUP_LIMITS. */
    DAEMON_ENLIST,   /* bytes: a long, the session's limit; the socket from INIT_ENLIST */
    DAEMON_ENLISTED, /* texts: why no cgroup holds it, or ""; a file that counts hits, or "" */

    /* Likewise. It is answered as in approval.h. */
    DAEMON_ASK,     /* number: enum approval_kind; text: the rule; a number of texts: hosts */
    DAEMON_SESSION, /* before the verdict that grants hosts; text: the id that its session takes */

    /* Root, in the PAM module, opens a connection with it. DAEMON_DONE says yes. */
    DAEMON_MAY_FORWARD, /* number: uid */

    /* Root, in the PAM module, logs an account in, and then sends DAEMON_VARIABLES. */
    DAEMON_LOGIN, /* numbers: uid, whether it is new; texts: service, host, terminal, who asks */

    /* After a command's DAEMON_DONE, or in the place of DAEMON_COMMAND. DAEMON_DONE says that the
     * bundle of DAEMON_POLICY still holds, and a further command may follow. Otherwise the worker
     * hangs up. */
    DAEMON_AGAIN, /* number: whether one does */

    /* Between DAEMON_COMMAND and DAEMON_EXIT. DAEMON_DONE says that it is noted. */
    DAEMON_JOINED, /* text: the id of the command's session, which gets its approved hosts */
    /* Likewise. DAEMON_DONE says that a process of the account is in the cgroup of another, or
     * for 0 that it has left its systemd service. A text in it says why not. */
    DAEMON_MOVE, /* numbers: the two pids */

    /* An enrolled account's session has opens of its hidden files refused. Its init takes over the
     * connection, and sends the whole list each time: any number of DAEMON_HIDDEN, then
     * DAEMON_DONE with the root of its view. Descriptors are O_PATH. */
    DAEMON_HOLD_OPENS, /* number: init's pid */
    DAEMON_HIDDEN,     /* number: an enum held_path; text: a path of the view */
    DAEMON_HOLDING,    /* number: 0, or the errno of a name that is not held */

    /* An enrolled account's session has records, for as long as the connection lasts. */
    DAEMON_OPEN_RECORDS, /* text: its id, or "" */
    /* Text: a ticket or ""; a blob: a batch as in lib/daemon/audit/audit.h. DAEMON_DONE has a
     * text: why not all of it is in the log, or "". */
    DAEMON_RECORDS,

    /* A blob: the list of a login's variables. DAEMON_DONE has a list of the changes to them, as
     * pam_putenv takes those. */
    DAEMON_VARIABLES,
};

enum daemon_event {
    EVENT_REFUSED, /* by a text rule */
    EVENT_OUTSIDE, /* it is about to run with no sandbox */
    EVENT_KINDS,
};
