/* A worker is a fork of the daemon that serves one connection, so it may wait for its caller. */
#pragma once

#include "lib/approval/workers.h"
#include "lib/daemon/audit/audit.h"
#include "lib/wire/daemon.h"
#include "lib/wire/message.h"
#include "policyd/active_policy.h"

#include <sys/socket.h>

struct worker {
    int socket;
    struct ucred peer; /* says who calls, never that the caller is honest */
    bool enrolled;
    int signals; /* a signalfd; SIGHUP says that the policy changed */
    struct active_policy *current;
    const char *proxy; /* the program */
    const char *salt;  /* the daemon's secret, for login_secrets_keep */

    struct arena arena;
    struct policy_account account; /* these two are set by account_adopt */
    struct audit audit;
    const char *grant; /* the file of the hosts that were approved for its command, or NULL */
    struct approval_workers approval_workers;
};

/*
 * Refuses the process at the other end of `socket` if it is in another user namespace. Our sockets
 * are hidden in a sandbox; this is for when that fails.
 */
bool worker_check_outside(int socket, struct error *err);

/* Takes the signals that are waiting, and returns whether one asks it to stop. Never waits. */
bool worker_must_stop(const struct worker *worker);

/* Sends DAEMON_FAILED, without waiting. */
void worker_refuse(int socket, const struct error *err);

/* These fail where the caller has gone or stalls. */
bool worker_send(const struct worker *worker, struct message *message, struct error *err);
bool worker_send_text(const struct worker *worker, enum daemon_message type, const char *text,
                      struct error *err);
bool worker_receive(const struct worker *worker, struct message *message, struct error *err);

/* False, with the error for a message that breaks the protocol. */
bool worker_reject(const struct message *message, struct error *err);
