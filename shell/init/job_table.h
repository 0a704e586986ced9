/* The commands that a keeper has started, and what it tells each one's sbxsh. It never waits. */
#pragma once

#include "shell/exec/command.h"
#include "shell/init/sandbox.h"

struct member {
    struct arena arena; /* holds this, but for the first command's parts */
    struct command command;
    int socket;
    pid_t leader; /* 0 if there is none, or no longer */
    bool failed;
};

struct roster {
    struct sandbox *sandbox;
    struct arena *arena;
    VEC(struct member *) members;
};

/* Takes the socket. */
struct member *roster_add(struct roster *roster, int socket);

/* The plans of the commands that run. */
plan_list roster_plans(const struct roster *roster, struct arena *arena);

/* Starts its leader, in a view that fits its plan. */
bool roster_start(struct roster *roster, struct member *member, bool alone, struct error *err);

/* Notes what became of a child. Returns the command whose leader has ended, or NULL. */
struct member *roster_reap(struct roster *roster, pid_t pid, int status);

/* Passes on what the sandbox has to say. `ending` is a command that has just ended, or NULL. */
void roster_tell(struct roster *roster, const struct member *ending);

/* Closes its socket, after the error if that is not NULL. */
void roster_remove(struct roster *roster, struct member *member, const struct error *err);
