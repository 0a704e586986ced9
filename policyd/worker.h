/* A worker is a fork of the daemon that serves one connection, so it may wait for its caller. */
#pragma once

#include "lib/approval/workers.h"
#include "lib/wire/daemon.h"
#include "lib/wire/message.h"
#include "policyd/active_policy.h"
#include "policyd/audit.h"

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

_Noreturn void worker_run(struct worker *worker);

/* Our sockets are hidden in a sandbox. Should that fail, a sandbox still has a user namespace. */
bool worker_check_outside(pid_t caller, struct error *err);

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

/* The requests. Each gets its message after the version. */
bool command_serve(struct worker *worker, struct message *request, struct error *err);
bool session_serve(struct worker *worker, struct message *request, struct error *err);
bool login_serve(struct worker *worker, struct message *request, struct error *err);
bool login_judge_forwarding(struct worker *worker, struct message *request, struct error *err);

/* A message within a command. */
bool limits_serve(struct worker *worker, struct message *message, struct error *err);
