/*
 * What is said to a session's supervisor on its SOCK_SEQPACKET socket, which only the account and
 * root can reach. The supervisor never waits for a peer: it drops one that has no room for an
 * answer. docs/internals/call.md traces a call.
 *
 * A session outlives an upgrade, so its peers may be of a later release. The numbers therefore stay
 * as they are, and fields are added only at the end of a message.
 */
#pragma once

enum supervisor_message {
    /* With sbxctl. */
    SUPERVISOR_DESCRIBE = 1,
    SUPERVISOR_END,         /* the socket closes when no process is left */
    SUPERVISOR_DESCRIPTION, /* texts: id, workspace; numbers: start time, init's pid, running
                               commands, whether it is stale, whether it is isolated. Then for each
                               command, texts: its step, its login or "", the start of its text;
                               numbers: its start time, its client's pid */

    /* A client's request. */
    SUPERVISOR_PART = 20, /* number: enum call_part; that socket */
    SUPERVISOR_CALL,      /* see shell/supervisor/call.c */

    /* Any notices, and then one of these. If the socket closes instead, the session is ending. */
    SUPERVISOR_WELCOME = 40, /* see shell/supervisor/call.c; perhaps the line to the daemon */
    SUPERVISOR_DECLINED,     /* number: 0; the client must read the policy and decide by itself */
    SUPERVISOR_FAILED,       /* number: enum error_kind; text. Only for a client that has. */
    SUPERVISOR_NOTICE, /* text: a line for stderr; number: enum notice_kind. Also while the command
                          runs. */
    SUPERVISOR_ENDED,  /* number: 0; after a welcome: init has gone */
    /* From a client with --allow-host, whose command's connections must be told from others. */
    SUPERVISOR_ENLIST, /* number: for INIT_ENLISTED, which the supervisor sends; INIT_ENLIST's
                          socket */
    SUPERVISOR_REPORT, /* an INIT_REPORT, handed on; see report.h */

    /* When the command has ended. */
    SUPERVISOR_TERMINAL = 60, /* number: 0; a master that background processes still write to */
    SUPERVISOR_LEAVE,  /* number: a status as from wait; text: the folder that it reported, or "";
                         number: whether limits.memory was reached;
                          perhaps a blob: the end of its stderr */
    SUPERVISOR_DONE,   /* number: 0; follows the last notices. The command is in the audit log. */
    SUPERVISOR_RETIRE, /* number: 0; the session did not start the command, and must make way */
};

/* When the client prints a notice. */
enum notice_kind {
    NOTICE_PLAIN,   /* at once, unless a full-screen program has the terminal */
    NOTICE_REFUSAL, /* after the program's own error, which comes at the same moment */
    NOTICE_URGENT,  /* at once in any case: a request for approval would run out */
};

enum call_part {
    PART_CLIENTS_END,  /* of the command's socket pair, into which the supervisor writes the request
                        */
    PART_MONITORS_END, /* the other end, for init */
    PART_DAEMON,       /* the client's line to the daemon, if it has announced the command there */
    CALL_PARTS,
};
