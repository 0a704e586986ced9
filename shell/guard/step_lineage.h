/*
 * The guard's table of processes, with the step that each belongs to. Only step.c uses it, under
 * its lock.
 *
 * The guard does not see forks. It looks a process up when that first starts a program or changes a
 * file, and gives it the step and the role of its parent. An orphan's parent is the spawner. But a
 * fork keeps the address of its stack, which each execve draws anew, so that address tells which
 * program forked it. Failing that, an orphan follows its process group or session.
 */
#pragma once

#include "shell/guard/step.h"
#include "shell/guard/step_prompt.h"

enum {
    LINEAGE_BUCKETS = 256,
    LINEAGE_IMAGES = 256,
};

enum role {
    ROLE_OTHER, /* may be a harness that we do not know, unless a harness has started it */
    ROLE_SPAWNER,
    ROLE_MONITOR, /* until its command has started */
    ROLE_SHELL,   /* runs a command string, or a line */
    ROLE_PROMPT,
    ROLE_HARNESS,
    ROLE_TOOL,
};

/* Shared by its processes. */
struct step_state {
    unsigned users;
    struct step_name name;
    char call[STEP_ID_SIZE];
    pid_t shell;               /* of a harness's step; else 0 */
    char parent[STEP_ID_SIZE]; /* of a line that has yet to be put on record; else empty */
    bool is_unchecked;         /* a line of which the supervisor has let no program run yet */
    bool lacks_text;           /* a line that could not be read goes by its first program */
};

/* Likewise. */
struct approvals {
    unsigned users;
    struct arena arena;
    string_list list;
};

/* What a process passes on to its children. */
struct heritage {
    enum role role;
    struct step_state *step; /* either may be NULL */
    struct approvals *approvals;
};

struct process {
    struct process *next;
    pid_t id;
    unsigned long long started;
    long checked; /* by clock_now */
    pid_t pid;    /* as commands see it; 0 until that is needed */
    pid_t parent; /* when it was checked */
    struct heritage heritage;
    enum role shells_role; /* a monitor's */
    struct prompt prompt;
    struct step_state *line; /* a prompt's latest, and its number */
    long line_number;
};

struct awaited_call {
    ino_t socket;
    struct heritage shell;
};

/* A program that has started lately. */
struct image {
    uint64_t stack;
    pid_t process;
    struct heritage heritage;
};

/* Zero it, set the first two members, and set `commands_pids` to -1. */
struct lineage {
    const struct process_table *processes;
    bool (*hear)(struct lineage *lineage); /* takes the calls that the supervisor has told of */

    struct process *buckets[LINEAGE_BUCKETS];
    size_t count;
    size_t sweep_at;
    int commands_pids; /* their pid namespace, or -1 */
    struct arena arena;
    VEC(struct awaited_call) calls;
    struct image images[LINEAGE_IMAGES];
    size_t images_seen;
};

/* NULL if it has gone. Pointers from before may no longer hold. */
struct process *lineage_find(struct lineage *lineage, pid_t id);

/* Only what the table has, which may have ended. */
struct process *lineage_look_up(const struct lineage *lineage, pid_t id);

bool lineage_is_alive(const struct lineage *lineage, const struct process *process);

/* 0 for NULL. */
pid_t lineage_pid_inside(const struct lineage *lineage, struct process *process);

/* Takes the texts of a LIST_CALL. */
void lineage_await_call(struct lineage *lineage, const string_list *fields);

/* The line that a prompt is running. `asker` is the prompt, or a child of it. */
struct step_state *lineage_current_line(struct lineage *lineage, struct process *prompt,
                                        pid_t asker);

void lineage_begin_step(struct process *shell, const char *text);
void lineage_add_approvals(struct heritage *heritage, const string_list *more);

/* The process is about to run a program whose stack starts there. */
void lineage_note_image(struct lineage *lineage, struct process *process, uint64_t stack);
