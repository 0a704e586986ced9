/*
 * `sbxsh --workspace DIR` inside a session runs its command in DIR's own session.
 *
 * The caller connects to its supervisor, which checks the folder and starts an ordinary sbxsh for
 * it, with the connection as its stdin. That one's command is TASK_SERVER_FLAG, which reads the
 * rest. So nothing of the caller's but the folder's name is read outside a sandbox.
 */
#pragma once

#define TASK_SOCKET "\0sbxsh-tasks" /* abstract, in the session's network namespace */
#define TASK_SERVER_FLAG "--serve-task"

enum task_message {
    TASK_START = 1,  /* to the supervisor; text: the folder; a pipe for sbxsh's own messages */
    TASK_DESCRIPTOR, /* to the server; number: 0, 1 or 2; that descriptor */
    TASK_ARGUMENTS,  /* to the server; number: 0; a blob of texts */
    TASK_RUN,        /* to the server; number: the umask; a blob: the folder and the environment */
    TASK_SIGNAL,     /* to the server; number: a signal for the command */
    TASK_ENDED,      /* from the server; number: a status as from wait */
    TASK_REFUSED,    /* from the supervisor; text: why */
};
