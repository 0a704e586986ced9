/*
 * The spawner is a child of init, and pid 1 of the pid namespace that commands run in. So they can
 * neither kill nor stop it, and cannot see init or the guard at all. It makes the network namespace
 * and /proc, enters the view, and confines itself as a command is confined. From then on it forks
 * a monitor for each socket that init hands it, and reaps. While no call runs it keeps one monitor
 * forked ahead, the spare.
 *
 * All commands thus share its Landlock domain, without which one could not reach another's Unix
 * sockets or find it with lsof. It never reads a request, so no caller's data is in its memory. It
 * keeps one capability, CAP_CHECKPOINT_RESTORE, to give a command the pid that its caller expects.
 */
#pragma once

#include "backends/confine/privileges.h"
#include "shell/exec/monitor.h"
#include "shell/exec/title.h"

struct spawner_terms {
    struct filter_choice filter;
    struct monitor_terms monitor;
};

/*
 * In the child of namespaces_fork_inner, with every signal blocked. lib/wire/spawner.h has what is
 * said on `init` and `guard`. `pid_counter` is from namespaces_open_pid_counter.
 */
_Noreturn void spawner_run(int init, int guard, int pid_counter, const struct title *title);
