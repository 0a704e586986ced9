/* A session's processes, seen from outside through /proc. */
#pragma once

#include "lib/base/arena.h"

#include <sys/types.h>

typedef VEC(pid_t) pid_list;

/* Those below `top`, each after its parent. */
pid_list processes_below(struct arena *arena, pid_t top);

/* What follows "NAME:" and a tab in its status, or "". */
const char *process_status(struct arena *arena, pid_t pid, const char *name);

/* The file that it runs, or "". */
const char *process_program(struct arena *arena, pid_t pid);

/* Its pid as its session sees it, or 0 for a process in our own pid namespace. */
pid_t process_pid_inside(struct arena *arena, pid_t pid);

bool process_is_of(struct arena *arena, pid_t pid, uid_t uid);
