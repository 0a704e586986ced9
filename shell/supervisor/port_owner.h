/* Tells whether a connection inside the sandbox is one command's, from /proc outside. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/*
 * Whether a TCP socket with this local port is open in a process of the command whose monitor that
 * is: one in the monitor's process session, or a descendant of such a one.
 */
bool port_is_commands(uint16_t port, pid_t monitor);
