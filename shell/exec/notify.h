/*
 * Lets a command report to systemd, as a service of Type=notify does. The manager's socket is out
 * of reach inside, and it believes only the service's main process, which is the client. So the
 * monitor gives the command a socket of its own, and the client repeats what comes there.
 */
#pragma once

#include "lib/base/arena.h"

#define NOTIFY_VARIABLE "NOTIFY_SOCKET"

/* In the monitor. If the variable is set, points it at a new socket and returns that; else -1. */
int notify_open(string_list *environment, struct arena *arena);

/* Sends what is waiting there to the client, as INIT_NOTIFY. Never waits. */
void notify_pass_on(int notify, int client);

/* In the client: sends the lines that only report on the service to the socket at `address`. */
void notify_repeat(const char *address, const char *text);
