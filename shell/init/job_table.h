/* The commands that a init has started, and what it tells each one's sbxsh. It never waits. */
#pragma once

#include "shell/exec/command.h"
#include "shell/init/sandbox.h"

struct job_entry {
    struct arena arena; /* holds this, but for the first command's parts */
    struct command command;
    int socket;
    pid_t monitor; /* 0 if there is none, or no longer */
    bool failed;
};

struct job_table {
    struct sandbox *sandbox;
    struct arena *arena;
    VEC(struct job_entry *) entries;
};

/* Takes the socket. */
struct job_entry *job_table_add(struct job_table *job_table, int socket);

/* The plans of the commands that run. */
plan_list job_table_plans(const struct job_table *job_table, struct arena *arena);

/* Starts its monitor, in a view that fits its plan. */
bool job_table_start(struct job_table *job_table, struct job_entry *entry, bool alone,
                     struct error *err);

/* Notes what became of a child. Returns the command whose monitor has ended, or NULL. */
struct job_entry *job_table_reap(struct job_table *job_table, pid_t pid, int status);

/* Passes on what the sandbox has to say. `ending` is a command that has just ended, or NULL. */
void job_table_tell(struct job_table *job_table, const struct job_entry *ending);

/* Closes its socket, after the error if that is not NULL. */
void job_table_remove(struct job_table *job_table, struct job_entry *entry,
                      const struct error *err);
