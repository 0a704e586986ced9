/*
 * Who has asked for a change, and the way to that command's client. A program's name decides only
 * what is convenient, such as when a note is due: any command can call itself git.
 */
#pragma once

#include "lib/base/arena.h"
#include "lib/wire/report.h"
#include "shell/guard/caller.h"

/* The path in table->proc of one of a process's files. */
const char *process_path(struct arena *arena, const struct process_table *table, pid_t pid,
                         const char *name);

/* The first 4 KiB of that file; "" if it cannot be read. */
const char *process_read(struct arena *arena, const struct process_table *table, pid_t pid,
                         const char *name);

/* Where that link leads; "" if it cannot be read. */
char *process_read_link(struct arena *arena, const struct process_table *table, pid_t pid,
                        const char *name);

/* Returns a copy of one of its descriptors, or -1. */
int process_borrow(pid_t pid, int fd);

/* Whether its stdin is one. */
bool process_has_terminal(pid_t pid);

/* Writes a line of sbxsh's to its stderr, unless that is full. */
void process_note(pid_t pid, const char *note);

/* Empty if the process has gone. The first has no folder. */
string_list process_arguments(struct arena *arena, const struct process_table *table, pid_t pid);

/* Whether the process runs that program, and if `word` is not NULL, with it as an argument. */
bool process_is(const struct process_table *table, pid_t pid, const char *program,
                const char *word);

/* Returns 0 if it cannot be told. */
pid_t process_parent(const struct process_table *table, pid_t pid);

/* Whether a refusal deserves a note even if the command goes on to succeed. */
bool process_minds_refusal(const struct process_table *table, pid_t pid, bool of_a_name);

/* The call of sbxsh that a process belongs to. */
struct client {
    int socket;  /* -1 if the process has outlived its call */
    int monitor; /* a pidfd, which is readable once the command has ended */
    pid_t id;    /* the monitor's */
};

struct client client_of(const struct process_table *table, pid_t pid);
void client_close(struct client *client);

/* Never waits. `fd` may be -1. */
bool client_report(const struct client *client, const struct file_report *report, int fd);

/* Swaps `socket` for one that outlasts the command. The client does not exit while that is open. */
void client_hold(struct client *client);

/* Has the call exit with 1 rather than 0: a write that seemed to work has been dropped. */
void client_fail(const struct client *client);
