/* Starts sessions for folders within this one's workspace, when asked from inside; see
 * lib/wire/task.h. */
#pragma once

#include "lib/wire/message.h"
#include "shell/supervisor/session.h"

struct tasks {
    int listener;        /* or -1 */
    string_list folders; /* that have been asked for */
};

/* Answers the first message on a connection. It comes from a command, and is not trusted. */
void tasks_start(struct tasks *tasks, struct session *session, int socket, struct message *message);
