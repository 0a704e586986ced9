/* The /proc in sight may be the host's, which knows the sandbox's processes by other numbers. */
#pragma once

#include <sys/types.h>

/* The last number on the line `field`, such as "Tgid", of the file /proc/`name`; or -1. */
pid_t procfs_number(const char *name, const char *field);
